//! The statements given to database clients that change data, schema or the server.

use std::sync::LazyLock;

use regex::Regex;

use super::arguments::operands;
use crate::text::among;

/// Strings, quoted names and comments, in which no word is a keyword.
static INERT: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"(?s)'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/"#));

static SQL: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?ix-u)
        (?: ^ | ; | \\[a-z][[:print:]]*\n | \b explain [\s(]+ analy[sz]e (?: \s+ verbose | [\w\s,]*\) )? ) \s*
          ( (?: insert|update|delete|merge|replace|drop|create|alter|truncate|grant|revoke|rename|refresh
              | reindex|cluster|call|do|kill|flush|lock|load|optimize|repair|purge|reassign|comment
              | (?:start|stop|reset) \s+ (?:slave|replica|master) | set \s+ (?:global|persist) ) (?: \s | $ )
          | (?: vacuum|checkpoint|shutdown|analy[sz]e ) \b
          | \\? copy \s+ [\w.?]+ \s* (?: \([\w\s,?]*\) )? \s* from \b
          | \.(?: import|restore ) \b )
        | \b( insert \s+ into | delete \s+ from | update \s+ [\w.?]+ \s+ set ) \b
        | \b( pg_(?: terminate_backend|cancel_backend|reload_conf|promote|switch_wal|stat\w*_reset\w*
                   | (?:drop|create)\w*_slot ) | setval|nextval ) \s* \(",
    )
});

static MONGO: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?x-u)
        \.\s*( (?: insert|update|delete|replace|remove|drop|create|rename|findOneAnd|grant|revoke ) \w*
             | save|bulkWrite|findAndModify|shutdownServer|killOp|stepDown|reconfig|fsyncLock ) \s* \(
        | ( \$out | \$merge ) \b
        | Command \s* \( \s* \{ [\x22\x27\s]* ( drop\w*|shutdown|delete|insert|update|create\w*|killOp|setParameter ) \b",
    )
});

const REDIS_WRITES: &str = "set setex psetex setnx setrange setbit mset msetnx getset getdel getex append \
    del unlink incr incrby incrbyfloat decr decrby expire pexpire expireat pexpireat persist rename renamenx \
    move copy restore migrate flushall flushdb swapdb hset hsetnx hmset hdel hincrby lpush rpush lpop rpop \
    blpop brpop lset lrem ltrim linsert lmove rpoplpush sadd srem spop smove zadd zrem zincrby zpopmin \
    zpopmax zremrangebyscore zremrangebyrank xadd xdel xtrim xack xgroup xclaim pfadd geoadd publish eval \
    evalsha fcall shutdown save bgsave bgrewriteaof replicaof slaveof failover debug";
const REDIS_GROUPS: &str = "config client cluster script function acl slowlog sentinel memory latency module";
const REDIS_GROUP_WRITES: &str = "set rewrite resetstat reset kill pause flush load unload delete setuser \
    deluser failover forget meet remove purge";

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed, and tested")
}

pub fn change(program: &str, args: &[&str], input: &str) -> Option<String> {
    match program {
        "psql" | "mysql" | "mariadb" | "sqlite3" | "clickhouse-client" => {
            statements(args).into_iter().chain([input]).find_map(|sql| keyword(&SQL, &without_inert(sql)))
        }
        "mongosh" | "mongo" => args.iter().chain([&input]).find_map(|code| keyword(&MONGO, code)),
        "redis-cli" | "valkey-cli" => {
            let words =
                operands(args, "-h -p -a -n -u -s -r -i -d --user --pass --pattern --cacert --cert --key");
            redis(words.into_iter()).or_else(|| input.lines().find_map(|line| redis(line.split_whitespace())))
        }
        "dropdb" | "createdb" | "dropuser" | "createuser" | "vacuumdb" | "reindexdb" | "mongorestore" => {
            Some("…".to_owned())
        }
        _ => None,
    }
}

/// The arguments that may be SQL, which is all but the names of a connection.
fn statements<'a>(args: &[&'a str]) -> Vec<&'a str> {
    let attached = args.iter().filter_map(|arg| {
        ["--command=", "--execute=", "--query=", "-c", "-e"]
            .iter()
            .find_map(|option| arg.strip_prefix(option))
    });
    attached.chain(operands(args, "-d -D -U -u -h --dbname --username --user --host")).collect()
}

fn without_inert(sql: &str) -> String {
    let blank = |found: &regex::Captures| if found[0].starts_with(['-', '/']) { " " } else { " ? " };
    INERT.replace_all(sql, blank).into_owned()
}

fn keyword(pattern: &Regex, text: &str) -> Option<String> {
    let found = pattern.captures(text)?.iter().skip(1).flatten().next()?;
    Some(format!("… {}", found.as_str()))
}

fn redis<'a>(mut words: impl Iterator<Item = &'a str>) -> Option<String> {
    let command = words.next()?.to_ascii_lowercase();
    if among(&command, REDIS_GROUPS) {
        let subcommand = words.next()?.to_ascii_lowercase();
        return among(&subcommand, REDIS_GROUP_WRITES).then(|| format!("{command} {subcommand}"));
    }
    among(&command, REDIS_WRITES).then_some(command)
}
