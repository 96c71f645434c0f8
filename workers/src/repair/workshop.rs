//! A checkout in a sandbox room. The model works in one; each verification gets another.

use pitcrew_forge::{
    git::{Checkout, Patch, Repository},
    policy::Policy,
};
use pitcrew_sandbox::Room;

use super::{Repair, RepairContext, Stop, checks::Runner};

pub struct Workshop<'a> {
    pub repository: &'a Repository,
    pub checkout: Checkout,
    pub room: Room,
    context: &'a RepairContext,
}

impl Workshop<'_> {
    pub fn runner(&self) -> Runner<'_> {
        Runner {
            room: &self.room,
            redactor: &self.context.redactor,
            shown_bytes: self.context.limits.shown_bytes,
        }
    }

    /// Makes the tree ready for the model: what the builds left is no part of a patch, and what they
    /// changed is put back. `patch` is the work so far.
    pub async fn prepare(&mut self, byproducts: &[String], patch: Option<&Patch>) -> Result<(), Stop> {
        self.checkout.exclude(byproducts);
        self.repository.reset(&self.checkout, patch).await?;
        Ok(self.room.hand_over().await?)
    }
}

impl Repair {
    /// A new room that holds the failing commit, the patch if there is one, and nothing else.
    pub(super) async fn workshop(
        &self,
        policy: &Policy,
        name: &str,
        patch: Option<&Patch>,
    ) -> Result<Workshop<'_>, Stop> {
        let repository = self.repository(policy).await?;
        let room = self.context.sandbox.room(self.folder.join(name)?, &Default::default()).await?;
        let checkout = repository.check_out(name, room.tree(), patch).await?;
        room.hand_over().await?;
        Ok(Workshop { repository, checkout, room, context: &self.context })
    }
}
