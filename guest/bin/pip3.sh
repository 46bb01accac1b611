#!/bin/sh
exec /opt/template/venv/bin/python -IBuc 'import fumehood_site as s; s.stand_in("pip")' "$@"
