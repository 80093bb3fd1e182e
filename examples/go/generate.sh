#!/bin/sh
# Writes the Go package browserd/v1 into this folder, from the .proto files under the folder given.
set -eu
protos=$(cd "${1:?give the folder that holds browserd/v1, such as ../../proto}" && pwd)
cd "$(dirname "$0")"
module=$(sed -n 's/^module //p' go.mod)

# The .proto files name no Go package, so an M option puts each of them in one of this module.
options=paths=source_relative
for file in "$protos"/browserd/v1/*.proto; do
  options="$options,Mbrowserd/v1/${file##*/}=$module/browserd/v1;browserdv1"
done
protoc -I "$protos" --go_out=. --go_opt="$options" --go-grpc_out=. --go-grpc_opt="$options" \
  "$protos"/browserd/v1/*.proto
