//! The fix engine on a person's own folder, with no forge and no database: `pitcrew ci` and `pitcrew fix`.

mod checkout;
mod env;
mod fix;
mod settings;

pub use self::{
    checkout::LocalCheckout,
    fix::{FixOutcome, FixRequest, Fixed},
    settings::LocalSettings,
};
