//! A zone as a state of the explorer.
//!
//! The key begins with two bits for each clock: whether the zone lists it, and whether it shares the row of an earlier
//! one. For each that does, that row and the offset follow, and then comes the packed discrete state. The bounds are
//! the matrix.

use utran_explore::State;

use crate::space::Space;
use crate::zone::{Seat, Zone};

const LISTED: u8 = 1;
const SHARES: u8 = 2;

pub fn state<'a>(space: &Space, discrete: &[u8], zone: &'a Zone, key: &'a mut Vec<u8>) -> State<'a> {
    key.clear();
    key.resize(bytes_of_flags(space), 0);
    let mut rows = 0;
    for &Seat { clock, row, offset } in zone.seats() {
        let flags = if row > rows { LISTED } else { LISTED | SHARES };
        key[clock as usize / 4] |= flags << (clock % 4 * 2);
        if row <= rows {
            key.extend((row as u16).to_le_bytes());
            key.extend(offset.to_le_bytes());
        }
        rows = rows.max(row);
    }
    key.extend(discrete);
    State { key, bounds: zone.bounds() }
}

/// Returns the discrete part.
pub fn load<'a>(space: &Space, State { key, bounds }: State<'a>, zone: &mut Zone) -> &'a [u8] {
    let (flags, mut rest) = key.split_at(bytes_of_flags(space));
    let mut rows = 0;
    let of_clocks = (0..)
        .zip(flags)
        .filter(|(_, byte)| **byte != 0)
        .flat_map(|(nth, byte)| (0..4).map(move |it| (4 * nth + it, byte >> (2 * it))));
    let seats = of_clocks.filter(|(_, flags)| flags & LISTED != 0).map(|(clock, flags)| {
        match (flags & SHARES != 0).then(|| rest.split_off(..6)?.first_chunk::<6>()).flatten() {
            Some(&[low, high, ref offset @ ..]) => {
                Seat { clock, row: u16::from_le_bytes([low, high]).into(), offset: i32::from_le_bytes(*offset) }
            }
            None => {
                rows += 1;
                Seat { clock, row: rows, offset: 0 }
            }
        }
    });
    zone.load(seats, bounds);
    rest
}

fn bytes_of_flags(space: &Space) -> usize {
    space.network.spare_clock() as usize / 4 + 1
}
