#!/bin/sh
guess=$("$HILLCLIMB_PYTHON" "$HILLCLIMB_SOLUTION") || exit 1
"$HILLCLIMB_PYTHON" -c 'import sys; print(abs(float(sys.argv[1]) ** 2 - 2))' "$guess" > "$HILLCLIMB_RESULT"
