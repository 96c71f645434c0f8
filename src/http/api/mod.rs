//! The routes that need a token. Each module has one subject, and lists its own routes.

pub mod events;

use super::Routes;

pub fn routes() -> Routes {
    Routes::new().merge(events::routes())
}
