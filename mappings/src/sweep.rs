//! The order of moves within one storage, as in a ghost fill, where memory sets the pace.
//! Each line should be fetched once, and in an order that the hardware can follow.

use seamline_blocks::DataType;

use crate::kernels::LINE;
use crate::moves::Move;

/// A fill streams all of a field through the cache if the field has this size and the fill writes
/// this share of its lines. It stays this far ahead of the moves.
const SWEEP_BYTES: usize = 24 << 20;
const SWEEP_SHARE: f64 = 0.45;
const SWEEP_STEP: usize = 32 << 10;

/// The same work as `moves`, each done once both its ends have been passed.
pub(crate) fn arrange(data_type: DataType, moves: Vec<Move>) -> Vec<Move> {
    let line = LINE / data_type.size();
    let end = moves.iter().map(Move::reach).max().unwrap_or(0);
    let written: usize = moves.iter().map(|each| each.lines(line)).sum();
    let mut moves = pair_up(moves);
    moves.sort_by_cached_key(Move::reach);
    let lines = end as usize / line;
    if lines * LINE < SWEEP_BYTES || (written as f64) < SWEEP_SHARE * lines as f64 {
        return moves;
    }
    let (mut arranged, mut swept) = (Vec::new(), 0);
    for each in moves {
        if each.reach() > swept {
            let ahead = end.min(each.reach() + (SWEEP_STEP / data_type.size()) as isize);
            arranged.push(Move::touch(swept..ahead, line));
            swept = ahead;
        }
        arranged.push(each);
    }
    arranged
}

/// Interleaves the two directions across each side, which read and write the same lines.
fn pair_up(mut moves: Vec<Move>) -> Vec<Move> {
    let jump = |each: &Move| each.to.offset - each.from.offset;
    moves.sort_by_cached_key(|each| {
        (jump(each).abs(), each.values(), each.from.offset.min(each.to.offset))
    });
    let (mut paired, mut moves) = (Vec::new(), moves.into_iter().peekable());
    while let Some(first) = moves.next() {
        let both = moves
            .peek()
            .filter(|next| jump(next) == -jump(&first))
            .and_then(|next| first.interleaved(next));
        paired.push(both.inspect(|_| _ = moves.next()).unwrap_or(first));
    }
    paired
}
