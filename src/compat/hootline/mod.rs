//! Hootline's routes.

mod stream;

use std::sync::Arc;

use crate::http::{Routes, Server, auth};

pub fn routes(server: &Arc<Server>) -> Routes {
    auth::guarded(stream::routes(), server)
}
