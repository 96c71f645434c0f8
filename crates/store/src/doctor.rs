//! What the doctor and the selftest ask about the server and the fleet.

use pitcrew_queue::Db;

pub struct Server {
    pub major: i32,
    pub is_writable: bool,
}

pub struct Worker {
    pub name: String,
    pub kinds: Vec<String>,
    pub differs: Option<String>,
}

/// Describes the Postgres server. It needs no schema.
pub async fn server(db: &Db) -> sqlx::Result<Server> {
    sqlx::query_as!(
        Server,
        r#"SELECT current_setting('server_version_num')::integer / 10000 AS "major!",
                  NOT current_setting('transaction_read_only')::boolean AS "is_writable!""#
    )
    .fetch_one(db)
    .await
}

/// Lists the workers that are alive.
pub async fn workers(db: &Db) -> sqlx::Result<Vec<Worker>> {
    sqlx::query_as!(
        Worker,
        r#"SELECT w.name, w.kinds, shown.differs FROM pitcrew.workers w JOIN ops.workers shown USING (id)
           WHERE NOT pitcrew.is_gone(w) ORDER BY id"#
    )
    .fetch_all(db)
    .await
}

/// Fails, as an outage, unless the database can store something now.
pub async fn check_writable(db: &Db) -> sqlx::Result<()> {
    sqlx::query!("SELECT FROM pitcrew.check_writable()").execute(db).await.map(drop)
}
