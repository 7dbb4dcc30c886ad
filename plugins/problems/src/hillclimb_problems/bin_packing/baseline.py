def priority(item, room):
    """How much a bin with this much free room wants the item. The highest gets it."""
    left = room - item
    return -left
