# Starts Memcached.
exec "$prefix/bin/memcached" --listen=127.0.0.1 --port="$port"
