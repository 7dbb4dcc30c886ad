"""The sandboxes. `base` has their interface, and each has a file of its name.

`mounts` plans the file system that `bubblewrap` has bwrap build, and that `namespaces` builds with
`new_root`. `seccomp` and `supervised_calls` cover what `landlock` leaves open.
"""

from hillclimb.sandbox.backends.base import Sandbox
from hillclimb.sandbox.backends.bubblewrap import Bubblewrap
from hillclimb.sandbox.backends.landlock import Landlock
from hillclimb.sandbox.backends.namespaces import Namespaces
from hillclimb.sandbox.backends.seatbelt import Seatbelt

# In order of preference: by how much each contains, then by speed.
SANDBOXES: tuple[type[Sandbox], ...] = (Namespaces, Bubblewrap, Landlock, Seatbelt)
