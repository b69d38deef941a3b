//! The proposals of one turn, and what deciding them does to a text.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::locate::locate;
use crate::evidence::{Known, SafeText};
use crate::textdiff::regions::{self, spliced};

/// Who made a turn's proposals, and why.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attribution {
    pub agent: SafeText,
    pub model: Known<SafeText>,
    pub session: Known<SafeText>,
    pub turn: SafeText,
    pub instruction: String,
    /// Unix time in milliseconds.
    pub at_ms: i64,
}

impl std::fmt::Display for Attribution {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} · model {} · session {} · turn {}", self.agent, self.model, self.session, self.turn)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub file: PathBuf,
    pub attribution: Attribution,
    /// The whole file as the turn found it.
    pub base: String,
    /// In the order of the text. None overlaps or touches the next.
    pub proposals: Vec<Proposal>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    /// Whole lines of `base`, in bytes.
    pub old: Range<usize>,
    pub new: String,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Open,
    Accepted,
    Rejected,
}

impl Standing {
    pub fn word(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Accepted => "accepted",
            Self::Rejected => "rejected",
        }
    }
}

/// Gives some proposals a new standing. Opening one again undoes its accept or reject.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    /// Indexes into `Edit::proposals`, in rising order.
    pub proposals: Vec<usize>,
    pub standing: Standing,
}

impl Proposal {
    /// One for a selection, or one for each changed region of the whole of `base`.
    pub fn all_for(base: &str, selection: Option<Range<usize>>, replacement: &str) -> Vec<Self> {
        let open = |old, new: &str| Self { old, new: new.to_owned(), standing: Standing::Open };
        match selection {
            Some(selection) => vec![open(selection, replacement)],
            None => {
                regions::changed(base, replacement).into_iter().map(|(old, new)| open(old, &replacement[new])).collect()
            }
        }
    }
}

impl Edit {
    pub fn open(&self) -> impl Iterator<Item = usize> {
        (0..self.proposals.len()).filter(|index| self.proposals[*index].standing == Standing::Open)
    }

    pub fn all_open_to(&self, standing: Standing) -> Decision {
        Decision { proposals: self.open().collect(), standing }
    }

    /// The number, from 1, of the line at which each proposal starts in `base`.
    pub fn first_lines(&self) -> Vec<usize> {
        let lines = regions::Lines::of(&self.base);
        self.proposals.iter().map(|proposal| lines.numbers(&proposal.old).start + 1).collect()
    }

    /// Whether every range can be cut from `base`, which a damaged record cannot promise.
    pub fn is_sound(&self) -> bool {
        let in_order = self.proposals.is_sorted_by(|above, below| above.old.end <= below.old.start);
        in_order && self.proposals.iter().all(|proposal| self.base.get(proposal.old.clone()).is_some())
    }

    /// `base` with every proposal accepted.
    pub fn replacement(&self) -> String {
        spliced(&self.base, self.proposals.iter().map(|proposal| (proposal.old.clone(), proposal.new.as_str())))
    }

    pub fn changes_text(&self, decision: &Decision) -> bool {
        self.swapped_by(decision).next().is_some()
    }

    /// What `current` becomes, and the part of the decision that holds: a proposal whose text is gone is left out.
    pub fn carry_out(&self, decision: &Decision, current: &str) -> (String, Decision) {
        let (expected, places) = self.expected();
        let swapped: Vec<_> = self.swapped_by(decision).collect();
        let wanted: Vec<_> = swapped.iter().map(|index| places[*index].clone()).collect();
        let (mut changes, mut is_lost) = (Vec::new(), vec![false; self.proposals.len()]);
        for (index, place) in swapped.into_iter().zip(locate(&expected, current, &wanted)) {
            is_lost[index] = place.is_none();
            changes.extend(place.map(|place| (place, self.text_of(index, decision.standing))));
        }
        changes.sort_by_key(|(place, _)| (place.start, place.end));
        let proposals = decision.proposals.iter().copied().filter(|index| !is_lost[*index]).collect();
        (spliced(current, changes), Decision { proposals, standing: decision.standing })
    }

    pub fn record(&mut self, decision: &Decision) {
        decision.proposals.iter().for_each(|index| self.proposals[*index].standing = decision.standing);
    }

    fn swapped_by(&self, decision: &Decision) -> impl Iterator<Item = usize> {
        let is_in_file = |standing| standing == Standing::Accepted;
        let swaps = move |index: &usize| is_in_file(self.proposals[*index].standing) != is_in_file(decision.standing);
        decision.proposals.iter().copied().filter(swaps)
    }

    fn text_of(&self, index: usize, standing: Standing) -> &str {
        let proposal = &self.proposals[index];
        if standing == Standing::Accepted { &proposal.new } else { &self.base[proposal.old.clone()] }
    }

    /// The file if nothing but these proposals has changed it, and the place of each in that.
    pub(super) fn expected(&self) -> (String, Vec<Range<usize>>) {
        let (mut text, mut places, mut copied) = (String::with_capacity(self.base.len()), Vec::new(), 0);
        for (index, proposal) in self.proposals.iter().enumerate() {
            text.push_str(&self.base[copied..proposal.old.start]);
            let start = text.len();
            text.push_str(self.text_of(index, proposal.standing));
            places.push(start..text.len());
            copied = proposal.old.end;
        }
        (text + &self.base[copied..], places)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn edit(base: &str, replacement: &str) -> Edit {
        let proposals = Proposal::all_for(base, None, replacement);
        Edit { file: PathBuf::new(), attribution: Attribution::default(), base: base.to_owned(), proposals }
    }

    fn decide(edit: &mut Edit, text: &mut String, proposals: &[usize], standing: Standing) -> Vec<usize> {
        let (changed, done) = edit.carry_out(&Decision { proposals: proposals.to_vec(), standing }, text);
        edit.record(&done);
        *text = changed;
        done.proposals
    }

    #[test]
    fn a_proposal_whose_text_changed_stays_open_and_the_others_apply() {
        let mut edit = edit("one\n\ntwo\n\nthree\n", "1\n\n2\n\n3\n");
        let mut text = "title\none\n\ntwo!\n\nthree\n".to_owned();
        assert_eq!(decide(&mut edit, &mut text, &[0, 1, 2], Standing::Accepted), [0, 2]);
        assert_eq!((text.as_str(), edit.open().collect()), ("title\n1\n\ntwo!\n\n3\n", vec![1]));
        decide(&mut edit, &mut text, &[2], Standing::Open);
        assert_eq!(text, "title\n1\n\ntwo!\n\nthree\n");
    }

    /// Few different lines, so that most of them stand several times.
    const TEXT: &str = "([abé]{0,2}\r?\n){0,14}[ab]?";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

        #[test]
        fn any_subset_in_any_order_applies_and_undoes_cleanly(base in TEXT, new in TEXT, ranks in any::<[u8; 16]>()) {
            let (mut edit, mut text) = (edit(&base, &new), base.clone());
            let mut order: Vec<_> = edit.open().collect();
            order.sort_by_key(|index| ranks[*index]);
            for (step, index) in order.iter().enumerate() {
                prop_assert_eq!(decide(&mut edit, &mut text, &[*index], Standing::Accepted), [*index]);
                let mut by_hand = base.clone();
                for (_, proposal) in edit.proposals.iter().enumerate().rev().filter(|(at, _)| order[..=step].contains(at)) {
                    by_hand.replace_range(proposal.old.clone(), &proposal.new);
                }
                prop_assert_eq!(&text, &by_hand);
            }
            prop_assert_eq!(&text, &new);
            decide(&mut edit, &mut text, &order, Standing::Open);
            decide(&mut edit, &mut text, &order, Standing::Rejected);
            prop_assert_eq!((&text, edit.open().count()), (&base, 0));
        }

        #[test]
        fn in_a_file_that_changed_only_the_text_proposed_for_is_replaced(base in TEXT, new in TEXT, now in TEXT) {
            let (mut edit, mut text) = (edit(&base, &new), now.clone());
            let all: Vec<_> = edit.open().collect();
            let done = decide(&mut edit, &mut text, &all, Standing::Accepted);
            let sum = |size: fn(&Proposal) -> usize| done.iter().map(|at| size(&edit.proposals[*at])).sum::<usize>();
            prop_assert_eq!(text.len() + sum(|it| it.old.len()), now.len() + sum(|it| it.new.len()));
            prop_assert!(done.iter().all(|at| now.contains(&base[edit.proposals[*at].old.clone()])));
        }
    }
}
