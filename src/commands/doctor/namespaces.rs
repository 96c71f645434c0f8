//! Telling why bubblewrap gets no namespaces, from what it said and what the kernel shows.

use std::{fs, path::Path};

#[derive(Clone, Copy, Default)]
pub struct Host {
    in_container: bool,
    is_root: bool,
    has_seccomp_filter: bool,
    /// Ubuntu's, from 23.10 on.
    apparmor_restricts: bool,
    switched_off: Option<&'static str>,
}

impl Host {
    pub fn observe() -> Self {
        let sysctl = |name: &str| {
            fs::read_to_string(format!("/proc/sys/{}", name.replace('.', "/")))
                .unwrap_or_default()
                .trim()
                .to_owned()
        };
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        Self {
            in_container: ["/.dockerenv", "/run/.containerenv"].iter().any(|sign| Path::new(sign).exists())
                || std::env::var_os("KUBERNETES_SERVICE_HOST").is_some(),
            is_root: rustix::process::geteuid().is_root(),
            has_seccomp_filter: status.lines().any(|line| line == "Seccomp:\t2"),
            apparmor_restricts: sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1",
            switched_off: ["user.max_user_namespaces", "kernel.unprivileged_userns_clone"]
                .into_iter()
                .find(|name| sysctl(name) == "0"),
        }
    }

    /// Returns the cure for a fault, or `None` if it is none of the known ones.
    pub fn cure(self, said: &str) -> Option<String> {
        let says = |parts: &[&str]| parts.iter().any(|part| said.contains(part));
        let has_no_namespace = says(&["new namespace", "unshare failed"]);
        let lacks_a_call =
            says(&["set hostname", "pivot_root", "unmount old root", "unshare user ns", "reassociate"]);
        // The namespace was made, and then gave no rights.
        let has_no_rights = says(&["uid map", "uid_map", "RTM_NEWADDR", "make / slave"]);
        let cure = if let Some(name) = self.switched_off.filter(|_| has_no_namespace) {
            return Some(format!(
                "User namespaces are switched off: on the host, set the sysctl {name} above 0"
            ));
        } else if self.in_container && self.is_root && (has_no_namespace || says(&["not permitted"])) {
            "Root in a container lacks the rights for a sandbox. Run Pitcrew as another user, as the image \
             does, with the three settings in docs/reference/install.md"
        } else if says(&["mount proc"]) {
            "Parts of /proc are masked, so a sandbox cannot mount its own. In Docker add `--security-opt \
             systempaths=unconfined`, in Podman `unmask=/proc/*`; in Kubernetes set `procMount: Unmasked` and \
             `hostUsers: false`; under systemd drop ProtectHostname, ProtectKernelLogs and ProtectKernelTunables"
        } else if self.in_container && (has_no_namespace || lacks_a_call) {
            "The container's seccomp profile forbids what bubblewrap needs. Give it deploy/sandbox/seccomp.json: \
             with `--security-opt seccomp=FILE`, or in Kubernetes as a Localhost seccompProfile"
        } else if self.in_container && has_no_rights {
            "The container may not mount. Load deploy/sandbox/apparmor on the host, and name it with \
             `--security-opt apparmor=pitcrew-worker` or as a Localhost appArmorProfile. Its seccomp profile \
             must be deploy/sandbox/seccomp.json"
        } else if self.apparmor_restricts && (has_no_rights || has_no_namespace) {
            "AppArmor allows user namespaces only to programs with a profile, as on Ubuntu 24.04. Give bwrap one \
             with `userns,` as docs/reference/sandbox.md shows, and run Pitcrew as a user other than root"
        } else if self.has_seccomp_filter && (has_no_namespace || lacks_a_call || has_no_rights) {
            "A seccomp filter forbids what bubblewrap needs. Under systemd, drop ProtectHostname, and set \
             RestrictNamespaces and SystemCallFilter as pitcrew-worker.service does; in a container, use deploy/sandbox/seccomp.json"
        } else {
            return None;
        };
        Some(cure.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_words_get_the_cure_that_fits_the_host() {
        let (denied, unmapped) =
            ("bwrap: No permissions to create new namespace", "bwrap: setting up uid map: Permission denied");
        let (plain, container) = (Host::default(), Host { in_container: true, ..Host::default() });
        for (host, said, cure) in [
            (container, denied, "seccomp=FILE"),
            (container, "bwrap: Can't set hostname to sandbox: Operation not permitted", "seccomp=FILE"),
            (Host { is_root: true, ..container }, "Operation not permitted (os error 1)", "as another user"),
            (container, "bwrap: Can't mount proc on /newroot/proc: Operation not permitted", "systempaths"),
            (container, "bwrap: Failed to make / slave: Permission denied", "apparmor=pitcrew-worker"),
            (Host { apparmor_restricts: true, ..plain }, unmapped, "Ubuntu 24.04"),
            (Host { has_seccomp_filter: true, ..plain }, denied, "RestrictNamespaces"),
            (Host { switched_off: Some("user.max_user_namespaces"), ..container }, denied, "sysctl user.max"),
        ] {
            assert!(host.cure(said).unwrap().contains(cure), "{said}: {:?}", host.cure(said));
        }
        assert_eq!(plain.cure(unmapped).or(container.cure("bwrap: execvp bash: No such file")), None);
    }
}
