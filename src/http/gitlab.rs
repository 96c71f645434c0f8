//! GitLab's webhook routes.

use pitcrew_forge::Provider;

use super::{Routes, github::hootline_route, webhook};

pub fn routes() -> Routes {
    webhook::route(Provider::GitLab).merge(hootline_route(Provider::GitLab))
}
