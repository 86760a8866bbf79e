//! What the records of one block mention, as a Bloom filter: a missing bit proves that a term is absent.
//!
//! The hash and the layout are a stored format.

use acs_core::{Decision, Receipt, canonical};

use crate::store::Query;
use crate::store::query::searched_texts;

/// Each character holds six bits, from `0` on, so that the filter is plain text in either database.
const CHARS: usize = 3000;
const BITS_IN_CHAR: usize = 6;
const ZERO: u8 = b'0';

/// The filter of one block, while it is built.
pub(super) struct Terms(Vec<u8>);

/// The bits that a block must have to hold a record of a query.
pub(super) struct Wanted {
    all: Vec<usize>,
    /// One of these lists must be there too, unless there is none.
    any: Vec<Vec<usize>>,
}

impl Terms {
    pub(super) fn new() -> Self {
        Self(vec![0; CHARS])
    }

    pub(super) fn add(&mut self, receipt: &Receipt) {
        let folders = receipt.project.iter().chain(&receipt.cwd).map(String::as_str);
        let mut bits: Vec<usize> = searched_texts(receipt).chain(folders).flat_map(text_bits).collect();
        let observed = receipt.observed_stops();
        let decisions = receipt.decision.into_iter().chain(observed.iter().map(|stop| stop.decision));
        let decisions = decisions.chain(receipt.is_question().then_some(Decision::Ask));
        bits.extend(decisions.flat_map(|decision| word_bits("decision", decision.as_str())));
        let rules = receipt.rule.iter().chain(receipt.other_rules.iter().flatten());
        bits.extend(rules.chain(observed.iter().map(|stop| &stop.rule)).flat_map(|rule| word_bits("rule", rule)));
        bits.extend(word_bits("kind", receipt.kind.as_str()));
        for bit in bits {
            self.0[bit / BITS_IN_CHAR] |= 1 << (bit % BITS_IN_CHAR);
        }
    }

    pub(super) fn text(&self) -> String {
        self.0.iter().map(|bits| char::from(ZERO + bits)).collect()
    }
}

impl Wanted {
    pub(super) fn by(query: &Query) -> Self {
        let mut all = query.grep.as_deref().map(text_bits).unwrap_or_default();
        all.extend(query.decision.iter().flat_map(|decision| word_bits("decision", decision.as_str())));
        all.extend(query.rule.iter().flat_map(|rule| word_bits("rule", rule)));
        all.extend(query.kind.iter().flat_map(|kind| word_bits("kind", kind.as_str())));
        let any = query.projects.iter().map(|project| text_bits(project.trim_end_matches('/'))).collect();
        Self { all, any }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty() && self.any.is_empty()
    }

    /// Whether the block with this filter may hold such a record. One that is damaged may.
    pub(super) fn may_be_in(&self, filter: &str) -> bool {
        let filter = filter.as_bytes();
        let has = |bit: &usize| filter[bit / BITS_IN_CHAR].wrapping_sub(ZERO) & (1 << (bit % BITS_IN_CHAR)) != 0;
        let has_any = || self.any.is_empty() || self.any.iter().any(|bits| bits.iter().all(has));
        filter.len() != CHARS || (self.all.iter().all(has) && has_any())
    }
}

/// The name under which the index keeps the records of a `principal` or a `device`.
pub(super) fn run_name(field: &str, value: &str) -> String {
    canonical::hash_bytes(format!("{field} {}", value.to_lowercase()).as_bytes())[..16].to_owned()
}

/// A bit for every three bytes in a row, so that any part of a text can be looked for.
fn text_bits(text: &str) -> Vec<usize> {
    // A Greek sigma is lowered by its place in the word, which a part of that word does not keep.
    text.to_lowercase().replace('ς', "σ").as_bytes().windows(3).map(bit).collect()
}

/// A whole value gets three bits, since one alone is often set by chance.
fn word_bits(field: &str, value: &str) -> [usize; 3] {
    [1, 2, 3].map(|round| bit(format!("{round} {field} {value}").as_bytes()))
}

/// FNV-1a.
fn bit(bytes: &[u8]) -> usize {
    let hash = bytes.iter().fold(0x811c_9dc5_u32, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    hash as usize % (CHARS * BITS_IN_CHAR)
}
