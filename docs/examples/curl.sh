#!/bin/sh
# The latest angle, the last ten minutes as CSV, and five messages of the live stream.
set -eu
url=${EDGEADAPT_URL:-http://127.0.0.1:8750}
get() { curl --silent --fail-with-body --header "Authorization: Bearer ${EDGEADAPT_TOKEN:-}" "$@"; }

get "$url/v1/angle"
echo
get "$url/v1/history?start=$(($(date +%s) - 600))&points=10&format=csv"
get --no-buffer "$url/v1/stream?rate_hz=5" | grep --max-count=5 '^data:'
