//! A checkout in a sandbox room. The model works in one; each verification gets another.

use std::{fs, io};

use pitcrew_forge::git::{Checkout, GitError, Patch, Repository, StandIn};
use pitcrew_sandbox::{Needs, OBJECTS, Refusal, Room, remove_tree};

use super::{Case, Checks, Mender, Reproduction, checks::Runner};
use crate::stop::{Stop, THEN_ASK_AGAIN};

/// [`Room::git_dir`], inside.
const GIT_DIR: &str = "/workspace/git";

pub struct Workshop<'a> {
    pub repository: &'a Repository,
    pub checkout: Checkout,
    pub room: Room,
    case: Case<'a>,
}

impl<'a> Workshop<'a> {
    /// A new room that holds the failing commit, the patch if there is one, the repository's downloads, and nothing else.
    pub async fn open(case: Case<'a>, name: &str, patch: Option<&Patch>) -> Result<Self, Stop> {
        let (sandbox, policy, repository) =
            (&case.kit.sandbox, case.policy, case.outside.repository().await?);
        let needs = Needs {
            access: None,
            hosts: policy.sandbox_network_allow.clone().unwrap_or_default(),
            image: policy.sandbox_image.clone(),
            objects: Some(repository.objects()),
        };
        if let Some(objection) = sandbox.objection(&needs) {
            return Err(Stop::skipped(format!("{objection}; {THEN_ASK_AGAIN}")));
        }
        let room = sandbox.room(case.folder.join(name)?, &needs).await?;
        let checkout = repository.check_out(name, room.tree(), patch).await?;
        sandbox.cache().lend(case.owner, &room).await;
        let workshop = Self { repository, checkout, room, case };
        workshop.show_git(patch).await?;
        Ok(workshop)
    }

    pub async fn copy(&self, name: &str) -> Result<Self, Stop> {
        let room = self.room.copy(self.case.folder.join(name)?).await?;
        let checkout = self.repository.adopt(name, room.tree(), &self.checkout).await?;
        Ok(Self { checkout, room, ..*self })
    }

    pub fn runner(&self) -> Runner<'_> {
        let kit = self.case.kit;
        Runner {
            room: &self.room,
            policy: self.case.policy,
            redactor: &kit.redactor,
            shown_bytes: kit.limits.shown_bytes,
            journal: self.case.journal,
        }
    }

    /// Gives the room a new git directory whose head holds `patch`, and hands it all that the host has written.
    pub async fn show_git(&self, patch: Option<&Patch>) -> Result<(), Stop> {
        let (dir, pointer) = (self.room.git_dir(), self.room.tree().join(".git"));
        // A command may have left anything at either, links too.
        for path in [&dir, &pointer] {
            match path.symlink_metadata() {
                Ok(found) if found.is_dir() => remove_tree(path)?,
                Ok(_) => fs::remove_file(path)?,
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error.into()),
            }
        }
        let stand_in =
            StandIn { dir: &dir, dir_inside: GIT_DIR, objects_inside: OBJECTS, branch: self.case.branch };
        self.repository.install(stand_in, &self.checkout, patch).await?;
        Ok(self.room.hand_over().await?)
    }

    /// Makes the tree ready for work: what the builds left is no part of a patch, and what they changed is
    /// put back. `patch` is the work so far.
    pub async fn prepare(&mut self, byproducts: &[String], patch: Option<&Patch>) -> Result<(), Stop> {
        self.checkout.exclude(byproducts);
        self.repository.reset(&self.checkout, patch).await?;
        self.show_git(None).await
    }

    /// The inner error is the tree's fault, and so for whoever changed it to cure.
    pub async fn freeze(&self) -> Result<Result<Patch, String>, Stop> {
        match self.repository.freeze(&self.checkout, self.case.kit.limits.patch_bytes).await {
            Err(error @ (GitError::TooLarge { .. } | GitError::Failed(..))) => Ok(Err(error.to_string())),
            frozen => Ok(Ok(frozen?)),
        }
    }

    /// The hosts that were refused since the last call, which are also put on record.
    pub async fn refusals(&self) -> Result<Vec<Refusal>, Stop> {
        let refusals = self.room.take_refusals();
        if !refusals.is_empty() {
            self.case.outside.note_refusals(&refusals).await?;
        }
        Ok(refusals)
    }
}

impl<'a> Mender<'a> {
    /// A new workshop with the untouched commit, and what setup said there. Only here is the cache filled.
    pub(super) async fn set_up(&mut self) -> Result<(Workshop<'a>, Checks), Stop> {
        let (case, workshop) = (self.case, Workshop::open(self.case, "work", None).await?);
        let setup = workshop.runner().set_up().await?;
        if !setup.0.is_empty() && setup.passed() {
            if case.is_unpatched {
                case.kit.sandbox.cache().keep(case.owner, &workshop.room).await;
            }
            self.snapshot = Some(workshop.copy("snapshot").await?);
        }
        Ok((workshop, setup))
    }

    /// Takes the workshop out, or after a resume makes it again with `patch`.
    pub(super) async fn take_workshop(
        &mut self,
        before: &Reproduction,
        patch: Option<&Patch>,
    ) -> Result<Workshop<'a>, Stop> {
        if let Some(workshop) = self.workshop.take() {
            return Ok(workshop);
        }
        let (mut workshop, _) = self.set_up().await?;
        workshop.prepare(&before.byproducts, patch).await?;
        Ok(workshop)
    }
}
