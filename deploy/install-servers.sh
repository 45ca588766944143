#!/bin/sh
# Installs the servers of docker-compose.yml into .tools/, for `make cluster`. With --for-tests, also
# what `make test-cluster` needs. Needs micromamba, Maven and Java 17 or later.
# With --cameras, only the RTSP server that `make test` needs, for which micromamba is enough.
set -eu
cd "$(dirname "$0")/.."

# from_conda_forge FOLDER PACKAGE...
from_conda_forge() {
  folder=$1
  shift
  if [ ! -e "$folder/.installed" ]; then
    rm -rf "$folder"
    micromamba create -y -q -p "$folder" --override-channels -c conda-forge "$@"
    touch "$folder/.installed"
  fi
}

tools=$PWD/.tools
mkdir -p "$tools"
if [ "${1:-}" = --cameras ] || [ "${1:-}" = --for-tests ]; then
  from_conda_forge "$tools/mediamtx" mediamtx
  [ "$1" = --for-tests ] || exit 0
fi
from_conda_forge "$tools/compose" docker-compose
from_conda_forge "$tools/minio" minio-server
from_conda_forge "$tools/traefik" "traefik=3"
# PostgreSQL does not run as root, and cannot be moved once it is installed.
if [ "$(id -u)" = 0 ] && ! su -s /bin/sh nobody -c 'test -x "$0"' "$tools"; then
  (umask 022 && from_conda_forge /opt/yesbox-postgresql "postgresql=18")
  ln -sfn /opt/yesbox-postgresql "$tools/postgresql"
else
  from_conda_forge "$tools/postgresql" "postgresql=18"
fi
if [ ! -e .tools/kafka/.installed ]; then
  mvn -q -B -f deploy/local_cluster/kafka.pom.xml dependency:copy-dependencies \
    -DoutputDirectory="$tools/kafka/lib"
  touch .tools/kafka/.installed
fi

if [ "${1:-}" = --for-tests ]; then
  from_conda_forge "$tools/kubernetes" kubernetes-server kubernetes-client etcd kubernetes-helm
  from_conda_forge "$tools/rclone" rclone
  from_conda_forge "$tools/seaweedfs" seaweedfs
fi
