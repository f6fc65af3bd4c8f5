//! Writes and reads numbers and bytes in bincode 1's layout. Going through serde would cost a call for each byte of a
//! hash or a salt.

/// A number below this is one byte. This marker and the next three say that 2, 4, 8 or 16 bytes follow.
const WIDE: u8 = 251;

/// Appends a variable-length number.
#[inline]
pub fn put_number(to: &mut Vec<u8>, number: u64) {
    if number < WIDE.into() { to.push(number as u8) } else { put_wide(to, number.into()) }
}

pub(super) fn put_wide(to: &mut Vec<u8>, number: u128) {
    let (marker, width) = match number {
        ..251 => return to.push(number as u8),
        251..=0xFFFF => (WIDE, 2),
        0x1_0000..=0xFFFF_FFFF => (WIDE + 1, 4),
        0x1_0000_0000..=0xFFFF_FFFF_FFFF_FFFF => (WIDE + 2, 8),
        _ => (WIDE + 3, 16),
    };
    to.push(marker);
    to.extend_from_slice(&number.to_le_bytes()[..width]);
}

/// Appends the length of `bytes`, and then the bytes.
#[inline]
pub fn put_bytes(to: &mut Vec<u8>, bytes: &[u8]) {
    put_number(to, bytes.len() as u64);
    to.extend_from_slice(bytes);
}

/// The bytes that are left to read. Each method returns `None` if they do not start with such a value.
pub struct Unread<'a>(pub &'a [u8]);

impl<'a> Unread<'a> {
    /// Reads `N` bytes, with no length before them.
    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    /// Reads a variable-length number.
    #[inline]
    pub fn number(&mut self) -> Option<u64> {
        match *self.0.split_off_first()? {
            small @ ..WIDE => Some(small.into()),
            WIDE => self.array().map(u16::from_le_bytes).map(u64::from),
            252 => self.array().map(u32::from_le_bytes).map(u64::from),
            253 => self.array().map(u64::from_le_bytes),
            _ => None,
        }
    }

    pub(super) fn wide(&mut self) -> Option<u128> {
        let Some(rest) = self.0.strip_prefix(&[WIDE + 3]) else { return self.number().map(u128::from) };
        self.0 = rest;
        self.array().map(u128::from_le_bytes)
    }

    /// Reads a length, and then that many bytes.
    #[inline]
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.number()?.try_into().ok()?;
        self.0.split_off(..length)
    }

    #[inline]
    pub(super) fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }
}

/// Zigzag encoding: maps signed numbers near zero to small unsigned numbers.
pub(super) fn zigzag(number: i128) -> u128 {
    (number << 1 ^ number >> 127) as u128
}

pub(super) fn unzigzag(number: u128) -> i128 {
    (number >> 1) as i128 ^ -((number & 1) as i128)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::encoded;

    #[test]
    fn numbers_have_bincodes_bytes() {
        let powers = (0..128).flat_map(|bits| [(1 << bits) - 1, 1 << bits]);
        for number in powers.chain([250, 251, u128::MAX]) {
            let (mut bytes, narrow) = (Vec::new(), u64::try_from(number).ok());
            match narrow {
                Some(number) => put_number(&mut bytes, number),
                None => put_wide(&mut bytes, number),
            }
            assert_eq!(bytes, encoded(&number));
            assert_eq!((Unread(&bytes).wide(), Unread(&bytes).number()), (Some(number), narrow));
            assert_eq!(Unread(&bytes[..bytes.len() - 1]).wide(), None);
            for signed in [number as i128, !number as i128] {
                assert_eq!((encoded(&zigzag(signed)), unzigzag(zigzag(signed))), (encoded(&signed), signed));
            }
        }
        assert_eq!(Unread(&[255; 20]).wide(), None);
    }
}
