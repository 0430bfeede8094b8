//! Sets of the seats that a message is for.

/// A seat's place in a room's delivery. The lowest free one is reused, so that sets stay small.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::room) struct Reader(pub(super) usize);

/// One bit for each [`Reader`]. Up to 64 of them need no allocation.
#[derive(Clone, Debug)]
pub(in crate::room) enum Readers {
    Few(u64),
    Many(Box<[u64]>),
}

impl Default for Readers {
    fn default() -> Self {
        Self::Few(0)
    }
}

impl Readers {
    fn words(&self) -> &[u64] {
        match self {
            Self::Few(word) => std::slice::from_ref(word),
            Self::Many(words) => words,
        }
    }

    fn words_mut(&mut self) -> &mut [u64] {
        match self {
            Self::Few(word) => std::slice::from_mut(word),
            Self::Many(words) => words,
        }
    }

    pub(super) fn insert(&mut self, Reader(index): Reader) {
        if index / 64 >= self.words().len() {
            let mut words = self.words().to_vec();
            words.resize(index / 64 + 1, 0);
            *self = Self::Many(words.into());
        }
        self.words_mut()[index / 64] |= 1 << (index % 64);
    }

    pub(super) fn remove(&mut self, Reader(index): Reader) {
        if let Some(word) = self.words_mut().get_mut(index / 64) {
            *word &= !(1 << (index % 64));
        }
    }

    pub(super) fn contains(&self, Reader(index): Reader) -> bool {
        self.words().get(index / 64).is_some_and(|word| word >> (index % 64) & 1 == 1)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.words().iter().all(|&word| word == 0)
    }

    /// Calls `keep` for each reader, and removes those that it turns down.
    pub(super) fn retain(&mut self, mut keep: impl FnMut(Reader) -> bool) {
        for (place, word) in self.words_mut().iter_mut().enumerate() {
            let mut rest = *word;
            while rest != 0 {
                let bit = rest.trailing_zeros() as usize;
                rest &= rest - 1;
                if !keep(Reader(place * 64 + bit)) {
                    *word &= !(1 << bit);
                }
            }
        }
    }

    pub(super) fn allocated(&self) -> usize {
        match self {
            Self::Few(_) => 0,
            Self::Many(words) => size_of_val(&**words),
        }
    }
}

impl From<Reader> for Readers {
    fn from(reader: Reader) -> Self {
        Self::from_iter([reader])
    }
}

impl FromIterator<Reader> for Readers {
    fn from_iter<I: IntoIterator<Item = Reader>>(readers: I) -> Self {
        let mut set = Self::default();
        for reader in readers {
            set.insert(reader);
        }
        set
    }
}
