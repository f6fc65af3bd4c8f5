//! A Bloom filter of a checkpoint's keys. Nearly every command looks for a key and an id that are new.

/// Each key sets one bit in each word of one block, so a look touches one line of the cache.
type Block = [u8; 64];

const KEYS_FOR_A_BLOCK: usize = 28;

/// A key's hash. It is worked out once, for all the checkpoints.
#[derive(Clone, Copy)]
pub(super) struct Print(u64);

impl Print {
    pub fn of(key: &[u8]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(key))
    }

    fn block(self, blocks: usize) -> usize {
        (((self.0 >> 32) * blocks as u64) >> 32) as usize
    }

    /// A byte of the block, and a bit of it, for each word.
    fn bits(self) -> impl Iterator<Item = (usize, u8)> {
        let mixed = self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16;
        (0..8)
            .map(move |word| (word, (mixed >> (6 * word)) as usize % 64))
            .map(|(word, bit)| (8 * word + bit / 8, 1 << (bit % 8)))
    }
}

pub(super) fn build<'a>(keys: impl ExactSizeIterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut blocks: Vec<Block> = vec![[0; 64]; keys.len() / KEYS_FOR_A_BLOCK + 1];
    for print in keys.map(Print::of) {
        let block = print.block(blocks.len());
        print.bits().for_each(|(byte, bit)| blocks[block][byte] |= bit);
    }
    blocks.into_flattened()
}

/// False only for a key that the filter was not built with.
pub(super) fn may_have(filter: &[u8], print: Print) -> bool {
    let blocks: &[Block] = filter.as_chunks().0;
    blocks
        .get(print.block(blocks.len()))
        .is_none_or(|block| print.bits().all(|(byte, bit)| block[byte] & bit != 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_has_every_key_and_few_others() {
        let keys: Vec<_> = (0..40_000).map(|n| format!("K{n}")).collect();
        let (ours, others) = keys.split_at(10_000);
        let filter = build(ours.iter().map(|key| key.as_bytes()));
        let found =
            |keys: &[String]| keys.iter().filter(|key| may_have(&filter, Print::of(key.as_bytes()))).count();
        assert_eq!(found(ours), ours.len());
        assert!(found(others) < others.len() / 1000, "{}", found(others));
    }
}
