//! Choosing the cuts by which a conversation fits a model's window.

use std::iter;

use super::{
    cuts::{Asked, Cuts},
    view::{self, History, View},
};
use crate::{Message, Reply};

/// The share of the room, in percent, above which a cut is made. Every cut costs the prompt cache, so one leaves room for many turns.
const CUT_ABOVE: u64 = 90;
const CUT_TO: u64 = 50;
/// The share of the room down to which the opening and the latest turn are cut. They are worth more than the cache.
const CLIP_TO: u64 = 70;
const SHORTEST_CLIP_BYTES: usize = 512;

impl<'a> History<'a> {
    pub(super) fn replies(self) -> impl DoubleEndedIterator<Item = &'a Reply> {
        self.messages.iter().filter_map(|message| match message {
            Message::Assistant(reply) => Some(reply),
            _ => None,
        })
    }

    pub fn own_replies(self) -> impl DoubleEndedIterator<Item = &'a Reply> {
        self.replies().filter(move |reply| reply.asked.model == self.model)
    }

    /// The view that the model last had, grown by what has happened since, and cut if that nears `room` tokens.
    pub fn fitted(self, room: u64) -> View {
        let last = self.own_replies().next_back();
        let view = View::of(self, last.map(|reply| reply.asked.cuts).unwrap_or_default());
        if last.is_some_and(Reply::filled_the_window) {
            return self.smaller(&view).unwrap_or(view);
        }
        let estimate = view.tokens;
        let counted = last.and_then(|reply| {
            Some((reply.usage?.all_input() + estimate).saturating_sub(reply.asked.estimated_tokens))
        });
        // A server that silently drops the start of a long prompt counts only what it kept.
        let tokens = counted.unwrap_or(estimate).max(estimate / 2).max(1);
        if tokens <= room * CUT_ABOVE / 100 {
            return view;
        }
        let as_estimated = |share: u64| room * share / 100 * estimate / tokens;
        self.cut(&view, as_estimated(CUT_TO), as_estimated(CLIP_TO)).unwrap_or(view)
    }

    /// Cuts more from a view that the provider found too long. Returns `None` if nothing is left to cut.
    pub fn smaller(self, view: &View) -> Option<View> {
        self.cut(view, view.tokens * CUT_TO / 100, view.tokens * CLIP_TO / 100)
    }

    /// Drops the reasoning from a view whose reasoning the provider refused. Returns `None` if that has been
    /// tried.
    pub fn without_reasoning(self, view: &View) -> Option<View> {
        let stripped = self.replies().count();
        (view.cuts.stripped < stripped).then(|| View::of(self, Cuts { stripped, ..view.cuts }))
    }

    pub fn asked_with(self, view: View) -> Asked {
        let before = self.own_replies().next_back().map(|reply| reply.asked.cuts).unwrap_or_default();
        Asked {
            model: self.model.into(),
            cuts: view.cuts,
            fingerprint: view.fingerprint,
            estimated_tokens: view.tokens,
            newly_compacted: Cuts { stripped: before.stripped, ..view.cuts } != before,
        }
    }

    /// The gentlest cuts that reach their goal, else the hardest.
    fn cut(self, view: &View, cut_to: u64, clip_to: u64) -> Option<View> {
        let old = self.replies().count().saturating_sub(1);
        let none = Cuts { stripped: view.cuts.stripped, ..Cuts::default() };
        let whole = usize::try_from(view.tokens * view::BYTES_IN_A_TOKEN).unwrap_or(usize::MAX);
        let lengths = iter::successors(Some(whole), |bytes| Some(bytes / 4 * 3))
            .take_while(|bytes| *bytes > SHORTEST_CLIP_BYTES)
            .chain([SHORTEST_CLIP_BYTES]);
        let candidates: Vec<_> = (1..=old)
            .map(|folded| Cuts { folded, ..none })
            .chain((1..=old).map(|digested| Cuts { folded: old, digested, ..none }))
            .chain(lengths.map(|bytes| Cuts { folded: old, digested: old, clipped: Some(bytes), ..none }))
            .collect();
        let chosen = candidates.partition_point(|cuts| {
            View::of(self, *cuts).tokens > if cuts.clipped.is_some() { clip_to } else { cut_to }
        });
        let cut = View::of(self, *candidates.get(chosen).or(candidates.last())?);
        (cut.tokens < view.tokens).then_some(cut)
    }
}
