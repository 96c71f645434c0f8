//! Matching many patterns against every line of a text, with one table look-up for each byte.

use std::collections::HashMap;

use regex_automata::{
    MatchKind,
    hybrid::{
        LazyStateID,
        dfa::{Cache, DFA},
    },
    nfa::thompson,
    util::{start, syntax},
};

/// The number of parts of the text that are walked at once, since each step waits for the one before.
const LANES: usize = 4;
const CACHE_BYTES: usize = 4 << 20;
const UNKNOWN: u32 = u32::MAX;

pub fn compile(patterns: &[String]) -> DFA {
    // A full cache is an error, since emptying it would change what each state's id means.
    let config = DFA::config()
        .match_kind(MatchKind::All)
        .cache_capacity(CACHE_BYTES)
        .minimum_cache_clear_count(Some(0));
    DFA::builder()
        .configure(config)
        .syntax(syntax::Config::new().unicode(false).utf8(false).multi_line(true))
        .thompson(thompson::Config::new().utf8(false))
        .build_many(patterns)
        .expect("valid patterns")
}

/// Copies the steps of a lazy DFA, as they are first taken, into a table that needs no branch for a match.
pub struct Automaton {
    dfa: &'static DFA,
    cache: Cache,
    /// A row for each state, and a column for each class of byte. A state is written as its row's offset,
    /// above a byte for the first pattern that it matches.
    table: Vec<u32>,
    ids: Vec<LazyStateID>,
    states: HashMap<LazyStateID, u32>,
    matches: Vec<u8>,
}

impl Automaton {
    pub fn new(dfa: &'static DFA) -> Self {
        Self {
            dfa,
            cache: dfa.create_cache(),
            table: Vec::new(),
            ids: Vec::new(),
            states: HashMap::new(),
            matches: Vec::new(),
        }
    }

    /// Returns, for each byte, the first pattern that ends just before it, or 255. `next_line` finds a place
    /// to start from.
    pub fn matches(&mut self, text: &[u8], next_line: impl Fn(usize) -> usize) -> &[u8] {
        let edges = std::array::from_fn(|lane| next_line(text.len() * lane / LANES));
        let mut matches = std::mem::take(&mut self.matches);
        matches.resize(text.len(), u8::MAX);
        if self.walk(text, edges, &mut matches).is_none() {
            *self = Self::new(self.dfa);
            if self.walk(text, edges, &mut matches).is_none() {
                matches.fill(u8::MAX);
            }
        }
        self.matches = matches;
        &self.matches
    }

    /// Walks the text and fills in `matches`. Returns `None` if the cache is full.
    fn walk(&mut self, text: &[u8], edges: [usize; LANES + 1], matches: &mut [u8]) -> Option<()> {
        let start = self.dfa.start_state(&mut self.cache, &start::Config::new()).ok()?;
        let mut states = [self.state(start); LANES];
        let spans: [_; LANES] = std::array::from_fn(|lane| edges[lane]..edges[lane + 1]);
        let (mut done, longest) = (0, spans.iter().map(|span| span.len()).max()?);
        while done < longest {
            let rest = spans.clone().map(|span| span.end.min(span.start + done)..span.end);
            done += self.known_steps(
                rest.clone().map(|span| &text[span]),
                &mut states,
                matches.get_disjoint_mut(rest).ok()?,
            );
            for (span, state) in spans.iter().zip(&mut states).filter(|(span, _)| done < span.len()) {
                *state = self.learn_step(*state, text[span.start + done])?;
                matches[span.start + done] = *state as u8;
            }
            done += 1;
        }
        Some(())
    }

    /// Walks until a lane ends or meets a step that is not in the table, and says how far that was.
    fn known_steps(
        &self,
        lanes: [&[u8]; LANES],
        from: &mut [u32; LANES],
        matches: [&mut [u8]; LANES],
    ) -> usize {
        let length = lanes.iter().map(|lane| lane.len()).min().unwrap_or(0);
        let (lanes, mut matches) =
            (lanes.map(|lane| &lane[..length]), matches.map(|lane| &mut lane[..length]));
        let (classes, table, mut states, mut n) = (self.dfa.byte_classes(), &self.table[..], *from, 0);
        while n < length {
            let next: [u32; LANES] = std::array::from_fn(|lane| {
                let step = (states[lane] >> 8) as usize + usize::from(classes.get(lanes[lane][n]));
                table.get(step).copied().unwrap_or(UNKNOWN)
            });
            if next.iter().fold(0, |all, state| all | state) == UNKNOWN {
                break;
            }
            matches.iter_mut().zip(next).for_each(|(lane, state)| lane[n] = state as u8);
            (states, n) = (next, n + 1);
        }
        *from = states;
        n
    }

    fn learn_step(&mut self, from: u32, byte: u8) -> Option<u32> {
        let (classes, row) = (self.dfa.byte_classes(), (from >> 8) as usize);
        let step = row + usize::from(classes.get(byte));
        if self.table[step] == UNKNOWN {
            let id =
                self.dfa.next_state(&mut self.cache, self.ids[row / classes.alphabet_len()], byte).ok()?;
            self.table[step] = self.state(id);
        }
        Some(self.table[step])
    }

    fn state(&mut self, id: LazyStateID) -> u32 {
        *self.states.entry(id).or_insert_with(|| {
            let count = if id.is_match() { self.dfa.match_len(&self.cache, id) } else { 0 };
            let patterns = (0..count).map(|n| self.dfa.match_pattern(&self.cache, id, n).as_u32());
            let row = self.table.len();
            self.table.resize(row + self.dfa.byte_classes().alphabet_len(), UNKNOWN);
            self.ids.push(id);
            (row as u32) << 8 | patterns.fold(255, u32::min)
        })
    }
}
