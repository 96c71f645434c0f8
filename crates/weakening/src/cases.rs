//! Compares the tests before a patch with those after it, wherever they moved and however they are named.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{
    declarations::Role,
    edit::Edit,
    finding::{Weakening, quoted},
    language::{Language, file_name, is_named_as_test, rust_module},
    outline::{Item, Outline},
    pairing::{Pairing, fingerprint},
    skips::Skip,
};

type Items<'a> = Vec<&'a Item<'a>>;

pub fn weakened(edits: &[Edit], outlines: &[Vec<Outline>; 2]) -> Vec<Weakening> {
    let mut items: [Items; 2] =
        outlines.each_ref().map(|side| side.iter().flat_map(|file| &file.items).collect());
    drop_undeclared(edits, &mut items[1]);
    let select = |wanted: fn(&Item) -> bool| {
        Pairing::new(items.each_ref().map(|side| side.iter().copied().filter(|item| wanted(item)).collect()))
    };
    let tests = select(|item| item.role == Role::Test)
        .by(|test| (test.path, test.place, test.name))
        .by(|test| (test.name, &test.words))
        .by(|test| (test.path, test.name))
        .by(|test| &test.words)
        .by(|test| test.name)
        .by_likeness(|old, new| {
            let percent =
                200 * old.words.intersection(&new.words).count() / (old.words.len() + new.words.len()).max(1);
            (percent >= 60).then_some(percent)
        });

    let mut found = deleted_files(edits, &outlines[0]);
    let mut name = |item: &Item, what: &str| {
        found.push(Weakening::new(item.path, what.replace("{}", &quoted(item.name))))
    };
    for test in &tests.removed {
        name(test, "deletes the test {}");
    }
    for (_, test) in tests.pairs.iter().filter(|(old, new)| is_newly_skipped(old, new)) {
        name(test, "skips the test {}");
    }
    for test in select(|item| item.is_focused).by(|item| item.name).by(|item| item.path).added {
        name(test, "skips every test but {}");
    }
    let functions =
        select(|item| item.role == Role::Function && item.is_for_tests && !item.path.ends_with(".rs"));
    for (old, new) in functions.by(|item| (item.path, item.place, item.name)).pairs {
        if is_newly_skipped(old, new) {
            name(new, "skips the tests that use {}");
        }
    }
    let modules =
        select(|item| matches!(item.role, Role::Module | Role::Group) && item.path.ends_with(".rs"))
            .by(|module| (module.path, module.place, module.name))
            .by(|module| module.name);
    let holds_tests =
        |module: &Item| module.role == Role::Module && (module.is_for_tests || module.name == "tests");
    let deleted: HashSet<_> =
        edits.iter().filter(|edit| edit.after.is_none()).map(|edit| module_stem(&edit.path)).collect();
    for module in
        modules.removed.iter().filter(|module| holds_tests(module) && !deleted.contains(module.name))
    {
        name(module, "drops the test module {}");
    }
    for (_, module) in
        modules.pairs.iter().filter(|(old, new)| holds_tests(old) && is_newly_skipped(old, new))
    {
        name(module, "skips the test module {}");
    }
    found.extend(lost_assertions(&tests, &items));
    found
}

fn module_stem(path: &str) -> &str {
    file_name(path.trim_end_matches("/mod.rs").trim_end_matches(".rs"))
}

/// A new Rust file that no `mod` line names is never compiled.
fn drop_undeclared(edits: &[Edit], items: &mut Items) {
    let declared: HashSet<_> =
        items.iter().filter(|item| item.role == Role::Module).map(|item| item.name).collect();
    let deleted: HashSet<_> = edits
        .iter()
        .filter(|edit| edit.after.is_none() && edit.path.contains("src/"))
        .map(|edit| module_stem(&edit.path))
        .collect();
    let is_undeclared = |path: &&str| {
        // A file may move within its crate, as from `a.rs` to `a/mod.rs`, under a line that stays.
        rust_module(path)
            .is_some_and(|name| !(declared.contains(name) || deleted.contains(name) && path.contains("src/")))
    };
    let new = edits.iter().filter(|edit| edit.before.is_none()).map(|edit| &*edit.path);
    let undeclared: HashSet<_> = new.filter(is_undeclared).collect();
    items.retain(|item| !undeclared.contains(item.path));
}

fn is_newly_skipped(old: &Item, new: &Item) -> bool {
    let count = |item: &Item, skip| item.skips.iter().filter(|other| *other == skip).count();
    !old.skips.contains(&Skip::Always) && new.skips.iter().any(|skip| count(new, skip) > count(old, skip))
}

/// Finds the deleted test files whose tests cannot be told apart, such as shell scripts.
fn deleted_files(edits: &[Edit], before: &[Outline]) -> Vec<Weakening> {
    const SCRIPTS: [&str; 9] = ["sh", "bash", "bats", "rb", "pl", "php", "c", "cc", "cpp"];
    let is_understood = |file: &&Outline| {
        file.items.iter().any(|item| item.role == Role::Test || !item.assertions.is_empty())
    };
    let understood: HashSet<_> = before.iter().filter(is_understood).map(|file| file.path).collect();
    let is_test = |edit: &&Edit| {
        let is_code = Language::of(&edit.path).is_some()
            || edit.path.rsplit('.').next().is_some_and(|end| SCRIPTS.contains(&end));
        is_code && is_named_as_test(&edit.path) && !understood.contains(&*edit.path)
    };
    let deleted = edits.iter().filter(|edit| edit.after.is_none()).filter(is_test).collect();
    let added = edits.iter().filter(|edit| edit.before.is_none()).filter(is_test).collect();
    let files =
        Pairing::new([deleted, added]).by(|edit| edit.sides().concat()).by(|edit| file_name(&edit.path));
    files.removed.iter().map(|edit| Weakening::new(&edit.path, "is a test file, and is deleted")).collect()
}

/// What an assertion is counted under: a test that was kept, or the rest of a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Owner<'a> {
    Test(usize),
    File(&'a str),
    NewTest,
}

fn lost_assertions<'a>(tests: &Pairing<&'a Item<'a>>, items: &[Items<'a>; 2]) -> Vec<Weakening> {
    let mut owned = items.each_ref().map(|side| {
        let others = side.iter().filter(|item| item.role != Role::Test);
        others.map(|item| (Owner::File(item.path), *item)).collect::<Vec<_>>()
    });
    let checkers: HashSet<_> = items[1]
        .iter()
        .filter(|item| item.role == Role::Function && !item.assertions.is_empty())
        .map(|item| fingerprint(item.name))
        .collect();
    for (index, (old, new)) in tests.pairs.iter().enumerate() {
        // Assertions that give way to a call of a function that asserts have only moved there.
        let delegates = new.words.difference(&old.words).any(|word| checkers.contains(word));
        if !delegates && !is_newly_skipped(old, new) && !old.skips.contains(&Skip::Always) {
            owned[0].push((Owner::Test(index), old));
            owned[1].push((Owner::Test(index), new));
        }
    }
    owned[1]
        .extend(tests.added.iter().filter(|test| test.skips.is_empty()).map(|test| (Owner::NewTest, *test)));

    let mut vacuous = HashMap::<_, isize>::new();
    for (side, sign) in owned.iter().zip([-1, 1]) {
        for (owner, item) in side {
            *vacuous.entry(*owner).or_default() += sign * item.vacuous.cast_signed();
        }
    }
    let assertions = owned.map(|side| {
        side.into_iter()
            .flat_map(|(owner, item)| item.assertions.iter().map(move |text| (owner, *text)))
            .collect()
    });
    // Unchanged, then edited, then moved.
    let assertions = Pairing::new(assertions).by(|both| *both).by(|(owner, _)| *owner).by(|(_, text)| *text);
    let mut spare = assertions.added.len();
    let already_named: HashSet<_> = tests.removed.iter().map(|test| test.path).collect();
    let mut lost = BTreeMap::<_, usize>::new();
    for (owner, _) in assertions.removed {
        match owner {
            Owner::File(path) if already_named.contains(path) => {}
            // A shared function may be renamed or inlined, and its assertions reworded on the way.
            Owner::File(_) if spare > 0 => spare -= 1,
            _ => *lost.entry(owner).or_default() += 1,
        }
    }
    let describe = |(owner, count): (Owner, usize)| {
        let (path, test) = match owner {
            Owner::Test(index) => (tests.pairs[index].1.path, Some(quoted(tests.pairs[index].1.name))),
            Owner::File(path) => (path, None),
            Owner::NewTest => return None,
        };
        let number = if count == 1 { "1 assertion".to_owned() } else { format!("{count} assertions") };
        let what = match (vacuous.get(&owner).is_some_and(|more| *more > 0), test) {
            (true, Some(test)) => format!("makes {number} in {test} unable to fail"),
            (true, None) => format!("makes {number} unable to fail"),
            (false, Some(test)) => format!("removes {number} from {test}"),
            (false, None) => format!("removes {number}"),
        };
        Some(Weakening::new(path, what))
    };
    lost.into_iter().filter_map(describe).collect()
}
