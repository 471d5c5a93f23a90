//! Which characters a path has, in one word, to rule out most paths without reading them.

/// Case is folded, and some digits and signs share a bit.
#[derive(Clone, Copy)]
pub(crate) struct Letters(u64);

impl Letters {
    /// A path beyond ASCII has them all, since its case may fold to anything.
    pub(crate) fn of(path: &[u8]) -> Letters {
        Letters(
            path.iter()
                .fold(0, |all, &byte| all | if byte.is_ascii() { bit(byte) } else { u64::MAX }),
        )
    }

    pub(super) fn needed_by(text: &str) -> Letters {
        Letters(text.bytes().filter(u8::is_ascii_graphic).fold(0, |all, byte| all | bit(byte)))
    }

    pub(super) fn with(self, more: Letters) -> Letters {
        Letters(self.0 | more.0)
    }

    pub(super) fn without(self, others: Letters) -> Letters {
        Letters(self.0 & !others.0)
    }

    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(crate) fn has_all(self, needed: Letters) -> bool {
        needed.without(self).is_empty()
    }
}

fn bit(byte: u8) -> u64 {
    1 << (byte.to_ascii_uppercase() % 64)
}
