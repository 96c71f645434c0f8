//! The SQL functions and views. Each has one file in `migrations/definitions`, which is applied when it changes.

use sha2::{Digest, Sha256};
use sqlx::{Executor, PgConnection};

/// Each file's path and text, in the order of `order.txt`.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/definitions.rs"));

#[derive(Debug, thiserror::Error)]
pub enum DefinitionError {
    #[error(
        "this binary is older than the database, which has a later version of {0}. Run the newer Pitcrew that \
         migrated it"
    )]
    Superseded(&'static str),
    #[error("{0} could not be applied, and nothing was changed: {1}")]
    Refused(&'static str, sqlx::Error),
    #[error("database: {0}")]
    Database(#[from] sqlx::Error),
}

/// Applies the files whose text the database does not have. A new version of the schema gets them all, since
/// its migration may have dropped some.
pub(crate) async fn apply(transaction: &mut PgConnection, version: i64) -> Result<(), DefinitionError> {
    let applied = sqlx::query!(
        "SELECT path, sha256 FROM pitcrew.definitions WHERE schema_version = $1 ORDER BY id DESC",
        version
    )
    .fetch_all(&mut *transaction)
    .await?;
    let (mut paths, mut hashes) = (Vec::new(), Vec::new());
    for &(path, text) in FILES {
        let hash = Sha256::digest(text).to_vec();
        match applied.iter().filter(|row| row.path == path).position(|row| row.sha256 == hash) {
            Some(0) => continue,
            Some(_) => return Err(DefinitionError::Superseded(path)),
            None => transaction.execute(text).await.map_err(|error| DefinitionError::Refused(path, error))?,
        };
        paths.push(path);
        hashes.push(hash);
    }
    sqlx::query!(
        "INSERT INTO pitcrew.definitions (schema_version, path, sha256) SELECT $1, * FROM unnest($2::text[], $3::bytea[])",
        version,
        paths as _,
        &hashes,
    )
    .execute(transaction)
    .await?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, fs, path::Path};

    use super::FILES;

    #[test]
    fn every_file_is_in_the_order_and_no_new_migration_defines_a_function_or_view() {
        let migrations = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../migrations");
        let list =
            |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
        let folder = migrations.join("definitions");
        let found: BTreeSet<_> = list(&folder).flat_map(|area| list(&area)).collect();
        assert_eq!(found, FILES.iter().map(|(path, _)| folder.join(path)).collect());

        for path in list(&migrations).filter(|path| path.is_file() && *path > migrations.join("0014")) {
            let text = fs::read_to_string(&path).unwrap().replace("OR REPLACE ", "");
            for statement in ["CREATE FUNCTION", "CREATE PROCEDURE", "CREATE VIEW", "CREATE TRIGGER"] {
                assert!(!text.contains(statement), "{path:?}: {statement} belongs in definitions/");
            }
        }
    }
}
