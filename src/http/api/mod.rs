//! The routes that need a token. Each module has one subject, and lists its own routes.

mod posture;

use super::Routes;

pub fn routes() -> Routes {
    Routes::new().merge(posture::routes())
}
