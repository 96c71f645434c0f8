# Starts MongoDB, which asks for no password.
exec "$prefix/bin/mongod" --bind_ip 127.0.0.1 --port "$port" --dbpath "$(mktemp -d /tmp/mongodb.XXXXXX)" --quiet
