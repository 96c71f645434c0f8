//! Tables of patches that weaken the checks and of honest ones, and what reads them.

mod configuration;
mod go;
mod javascript;
mod properties;
mod python;
mod rust;
mod scripts;

use pitcrew_forge::git::Change;

use super::find;

fn change(path: &str, before: Option<&[u8]>, after: Option<&[u8]>) -> Change {
    let (before, after) = (before.map(<[u8]>::to_vec), after.map(<[u8]>::to_vec));
    Change {
        path: path.into(),
        before,
        after,
        mode_before: 0o100644,
        mode: 0o100644,
        is_submodule: false,
        lines: None,
    }
}

fn named(changes: &[Change]) -> Vec<String> {
    find(changes, &[], &|_| None).into_iter().map(|finding| finding.what).collect()
}

/// Each row replaces some text in the file, and gives the one finding expected, or none. It is tried
/// with both line endings, and after a comment that is not UTF-8.
fn check(path: &str, file: &str, rows: &[(&str, &str, &str)]) {
    let comment: &[u8] = if file.contains(';') || path.ends_with(".go") { b"// \xff\n" } else { b"# \xff\n" };
    let mut wrong = Vec::new();
    for (old, new, expected) in rows {
        assert!(file.contains(old), "{path} has no {old:?}");
        for ending in ["\n", "\r\n"] {
            let bytes = |text: &str| [comment, text.replace('\n', ending).as_bytes()].concat();
            let found = named(&[change(path, Some(&bytes(file)), Some(&bytes(&file.replace(old, new))))]);
            if found.join("; ") != *expected {
                wrong.push(format!("{old:?} -> {new:?} with {ending:?}: {found:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{path}:\n{}", wrong.join("\n"));
}

fn check_honest(path: &str, file: &str, rows: &[(&str, &str)]) {
    check(path, file, &rows.iter().map(|(old, new)| (*old, *new, "")).collect::<Vec<_>>());
}

fn renamed(file: &str, from: &str, to: &str) -> Vec<String> {
    named(&[change(from, Some(file.as_bytes()), None), change(to, None, Some(file.as_bytes()))])
}
