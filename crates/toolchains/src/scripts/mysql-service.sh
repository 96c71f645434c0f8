# Starts MySQL as its container image would. It listens only once the users and the database exist.
folder=$(mktemp -d /tmp/mysql.XXXXXX)
text() {
  local value=${1//\\/\\\\}
  printf "'%s'" "${value//\'/\'\'}"
}
database=${MYSQL_DATABASE:-$MARIADB_DATABASE} user=${MYSQL_USER:-$MARIADB_USER}
root_password=$(text "${MYSQL_ROOT_PASSWORD:-$MARIADB_ROOT_PASSWORD}")
name="\`${database//\`/\`\`}\`"
{
  echo "ALTER USER root@localhost IDENTIFIED BY $root_password;"
  [ -z "$database" ] || echo "CREATE DATABASE IF NOT EXISTS $name;"
  if [ -n "$user" ] && [ "$user" != root ]; then
    echo "CREATE USER $(text "$user") IDENTIFIED BY $(text "${MYSQL_PASSWORD:-$MARIADB_PASSWORD}");"
    [ -z "$database" ] || echo "GRANT ALL ON $name.* TO $(text "$user");"
  fi
} >"$folder/start.sql"
options=(--no-defaults --datadir="$folder/data" --skip-log-bin --innodb-flush-log-at-trx-commit=0 --innodb-doublewrite=OFF)
"$prefix/bin/mysqld" "${options[@]}" --initialize-insecure --init-file="$folder/start.sql"
exec "$prefix/bin/mysqld" "${options[@]}" --loose-mysqlx=OFF --bind-address=127.0.0.1 --port="$port" \
  --socket="$folder/socket" --pid-file="$folder/pid"
