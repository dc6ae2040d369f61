#!/bin/sh
# Prints a Python that has all the modules named. The first one on PATH may be a version manager's,
# without them.
for python in "${PYTHON:-python3}" python3 /usr/bin/python3; do
    if "$python" -c "$(printf 'import %s\n' "$@")" 2>/dev/null; then
        echo "$python"
        exit 0
    fi
done
exit 1
