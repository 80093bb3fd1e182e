#!/bin/sh
# Drives a session with grpcurl, which learns the API from the broker's reflection service.
#
#   examples/grpcurl.sh URL        does a whole job on examples/shop.html
#
# A broker must be running: `browserd serve`, or any `session start`.
set -eu
url=$(printf %s "$1" | sed 's/["\\]/\\&/g')
address=$(browserd status | sed -n 's/^address: //p')

call() {
  echo "== $1"
  grpcurl -plaintext -H 'browserd-session: curl' -d "$2" "$address" "browserd.v1.BrowserService/$1"
}

grpcurl -plaintext "$address" list
grpcurl -plaintext "$address" grpc.health.v1.Health/Check

call StartSession '{"session": "curl", "url": "'"$url"'"}'
call Snapshot '{"session": "curl", "find": "delivery"}'
# The numbers are those that the snapshot gave.
call Act '{"session": "curl", "steps": [
  {"fill": {"target": {"number": 1}, "text": "Ivy Quinn"}},
  {"select": {"target": {"number": 2}, "labels": ["Courier"]}},
  {"click": {"target": {"number": 3}}}
]}'
call Run '{"session": "curl", "source": "document.title"}'
call Inspect '{"session": "curl", "network": {"types": ["document"]}}'
call EndSession '{"session": "curl"}'
