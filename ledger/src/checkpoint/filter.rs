//! A Bloom filter of a checkpoint's keys. Nearly every command looks for a key and an id that are new.

/// Each key sets one bit in each word of one block, so a look touches one line of the cache.
type Block = [[u8; 8]; 8];

const KEYS_FOR_A_BLOCK: usize = 28;

/// A key's hash, and its bit in each word. It is worked out once, for all the checkpoints.
pub(super) struct Print(u64, [u64; 8]);

impl Print {
    pub fn of(key: &[u8]) -> Self {
        let hash = xxhash_rust::xxh3::xxh3_64(key);
        let mixed = hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16;
        Self(hash, std::array::from_fn(|word| 1 << ((mixed >> (6 * word)) % 64)))
    }

    fn block(&self, blocks: usize) -> usize {
        (((self.0 >> 32) * blocks as u64) >> 32) as usize
    }
}

pub(super) fn build(keys: &[&[u8]]) -> Vec<u8> {
    let mut blocks = vec![Block::default(); keys.len() / KEYS_FOR_A_BLOCK + 1];
    for print in keys.iter().map(|key| Print::of(key)) {
        let block = print.block(blocks.len());
        for (word, bit) in blocks[block].iter_mut().zip(print.1) {
            *word = (u64::from_le_bytes(*word) | bit).to_le_bytes();
        }
    }
    blocks.into_flattened().into_flattened()
}

/// False only for a key that the filter was not built with.
pub(super) fn may_have(filter: &[u8], print: &Print) -> bool {
    let blocks: &[Block] = filter.as_chunks().0.as_chunks().0;
    // With no early exit there is no branch to guess wrong.
    let lacking = |lacking, (word, bit): (&[u8; 8], u64)| lacking | bit & !u64::from_le_bytes(*word);
    blocks.get(print.block(blocks.len())).is_none_or(|block| block.iter().zip(print.1).fold(0, lacking) == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_has_every_key_and_few_others() {
        let keys: Vec<_> = (0..40_000).map(|n| format!("K{n}")).collect();
        let (ours, others) = keys.split_at(10_000);
        let filter = build(&Vec::from_iter(ours.iter().map(String::as_bytes)));
        let found =
            |keys: &[String]| keys.iter().filter(|key| may_have(&filter, &Print::of(key.as_bytes()))).count();
        assert_eq!(found(ours), ours.len());
        assert!(found(others) < others.len() / 1000, "{}", found(others));
    }
}
