//! A Bloom filter of a checkpoint's keys. Nearly every command looks for a key and an id that are new.

/// A key sets one bit in each word of one block, so a lookup touches one cache line.
type Block = [[u8; 8]; 8];

const KEYS_FOR_A_BLOCK: usize = 28;

/// A key's hash, and its bit in each word. A lookup works this out once, for all the checkpoints.
pub(super) struct KeyHash(u64, [u64; 8]);

impl KeyHash {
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
    for key_hash in keys.iter().map(|key| KeyHash::of(key)) {
        let block = key_hash.block(blocks.len());
        for (word, bit) in blocks[block].iter_mut().zip(key_hash.1) {
            *word = (u64::from_le_bytes(*word) | bit).to_le_bytes();
        }
    }
    blocks.into_flattened().into_flattened()
}

/// False only for a key that the filter was not built with.
pub(super) fn may_contain(filter: &[u8], key_hash: &KeyHash) -> bool {
    let blocks: &[Block] = filter.as_chunks().0.as_chunks().0;
    // With no early exit there is no branch to guess wrong.
    let lacking = |lacking, (word, bit): (&[u8; 8], u64)| lacking | bit & !u64::from_le_bytes(*word);
    blocks
        .get(key_hash.block(blocks.len()))
        .is_none_or(|block| block.iter().zip(key_hash.1).fold(0, lacking) == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_has_every_key_and_few_others() {
        let keys: Vec<_> = (0..40_000).map(|n| format!("K{n}")).collect();
        let (ours, others) = keys.split_at(10_000);
        let filter = build(&Vec::from_iter(ours.iter().map(String::as_bytes)));
        let found = |keys: &[String]| {
            keys.iter().filter(|key| may_contain(&filter, &KeyHash::of(key.as_bytes()))).count()
        };
        assert_eq!(found(ours), ours.len());
        assert!(found(others) < others.len() / 1000, "{}", found(others));
    }
}
