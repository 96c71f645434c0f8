//! Walks from each of the policy's commands through the files behind it, comparing them on the way.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashSet, VecDeque},
};

use pitcrew_ci::shell::{self, resolve};

use super::{
    edit::{Edit, MAX_FILE_BYTES},
    finding::{Weakening, quoted},
    recipes::Recipe,
};

/// The files opened on the way from one command.
const MAX_VISITS: usize = 200;
const MAX_WANTED: usize = 32;

pub fn wanted(commands: &[String]) -> Vec<String> {
    let asked = RefCell::new(BTreeSet::new());
    edited(&[], commands, &|path| {
        asked.borrow_mut().insert(path.to_owned());
        None
    });
    asked.into_inner().into_iter().take(MAX_WANTED).collect()
}

pub fn edited(edits: &[Edit], commands: &[String], read: &dyn Fn(&str) -> Option<Vec<u8>>) -> Vec<Weakening> {
    let edits = edits.iter().map(|edit| (&*edit.path, edit)).collect();
    let mut found = Vec::new();
    for command in commands {
        let lines = VecDeque::from([(command.clone(), String::new(), Source::Policy)]);
        let mut walk = CommandWalk { edits: &edits, read, command, lines, visits: 0, found: &mut found };
        let mut seen = HashSet::new();
        while let Some((line, mut folder, source)) = walk.lines.pop_front() {
            for words in shell::commands(&line) {
                match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                    ["cd", to] => folder = resolve(&folder, to).unwrap_or(folder),
                    [program, arguments @ ..] if seen.insert((folder.clone(), words.clone())) => {
                        walk.follow(program, arguments, &folder, source);
                    }
                    _ => {}
                }
            }
        }
    }
    found
}

/// Where a line was found. The further from the policy, the likelier that it runs the code under test.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Policy,
    Recipe,
    Script,
}

/// The walk from one command through the scripts and recipes that it runs.
pub struct CommandWalk<'a> {
    pub edits: &'a BTreeMap<&'a str, &'a Edit<'a>>,
    read: &'a dyn Fn(&str) -> Option<Vec<u8>>,
    command: &'a str,
    /// The lines that are still to follow, each with its working folder.
    lines: VecDeque<(String, String, Source)>,
    visits: usize,
    found: &'a mut Vec<Weakening>,
}

impl CommandWalk<'_> {
    pub fn run(&mut self, line: &str, folder: &str, source: Source) {
        self.lines.push_back((line.to_owned(), folder.to_owned(), source));
    }

    pub fn name(&mut self, path: &str, what: &str) {
        self.found.push(Weakening::new(path, format!("{what} behind {}", quoted(self.command))));
    }

    pub fn is_spent(&self) -> bool {
        self.visits >= MAX_VISITS
    }

    /// Names the file if the patch changes the part that `pick` picks, and follows what that part ran.
    pub fn visit(&mut self, path: &str, folder: &str, source: Source, pick: impl Fn(&str) -> Recipe) {
        if self.is_spent() {
            return;
        }
        self.visits += 1;
        let pick = |text: &str| (text.len() <= MAX_FILE_BYTES).then(|| pick(text));
        let recipe = match self.edits.get(path) {
            Some(edit) => {
                let [before, after] = edit.sides().map(pick);
                if before
                    .as_ref()
                    .zip(after)
                    .is_none_or(|(before, after)| before.definition != after.definition)
                {
                    self.name(path, "edits the script");
                }
                before
            }
            None => (self.read)(path).and_then(|bytes| pick(&String::from_utf8_lossy(&bytes))),
        };
        self.lines.extend(
            recipe.into_iter().flat_map(|recipe| recipe.runs).map(|line| (line, folder.to_owned(), source)),
        );
    }
}
