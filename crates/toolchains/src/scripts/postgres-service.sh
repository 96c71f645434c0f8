# Starts Postgres as its container image would. It listens only once the user and the database exist.
user=${POSTGRES_USER:-postgres}
database=${POSTGRES_DB:-$user}
folder=$(mktemp -d /tmp/postgres.XXXXXX)
options=(--pgdata="$folder/data" --username="$user" --encoding=UTF8 --locale=C.UTF-8 --nosync --auth-local=trust)
if [ -n "$POSTGRES_PASSWORD" ]; then
  printf '%s\n' "$POSTGRES_PASSWORD" >"$folder/password"
  method=scram-sha-256
  [ "${version%%.*}" -ge 14 ] || method=md5
  options+=(--pwfile="$folder/password" --auth-host="${POSTGRES_HOST_AUTH_METHOD:-$method}")
else
  options+=(--auth-host=trust)
fi
"$prefix/bin/initdb" "${options[@]}" >/dev/null
if [ "$database" != postgres ]; then
  printf 'CREATE DATABASE "%s"' "${database//\"/\"\"}" |
    "$prefix/bin/postgres" --single -j -D "$folder/data" -F -c exit_on_error=on postgres >/dev/null
fi
exec "$prefix/bin/postgres" -D "$folder/data" -F -h 127.0.0.1 -p "$port" -k /tmp
