#!/bin/sh
# Writes what docker-compose.yml needs: random secrets in .env, and a self-signed certificate in tls/.
# What exists is kept, as the databases have been set up with it.
#
#   deploy/make-secrets.sh [HOST_NAME] [FOLDER]
set -eu
host=${1:-localhost}
cd "${2:-$(dirname "$0")/..}"
umask 077

if [ ! -e tls/certificate.pem ]; then
  mkdir -p tls
  openssl req -x509 -newkey rsa:2048 -nodes -days 825 -subj "/CN=$host" \
    -addext "subjectAltName=DNS:$host,DNS:localhost,IP:127.0.0.1" \
    -keyout tls/key.pem -out tls/certificate.pem 2>tls/openssl.log ||
    { cat tls/openssl.log >&2; exit 1; }
  rm tls/openssl.log
fi

touch .env
for name in ROOT_TOKEN METRICS_TOKEN POSTGRES_PASSWORD MINIO_PASSWORD KAFKA_PASSWORD; do
  grep -q "^$name=" .env || echo "$name=$(openssl rand -hex 24)" >>.env
done
grep -q "^TLS_FOLDER=" .env || echo "TLS_FOLDER='$PWD/tls'" >>.env
echo "The secrets are in $PWD/.env, and the certificate is $PWD/tls/certificate.pem"
