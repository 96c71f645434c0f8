# Starts Redis, which keeps nothing on disk.
exec "$prefix/bin/redis-server" --bind 127.0.0.1 --port "$port" --dir "$(mktemp -d /tmp/redis.XXXXXX)" --save ''
