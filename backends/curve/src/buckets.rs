use std::hint::select_unpredictable;

use ff::Field;
use halo2curves::CurveAffine;

use crate::additions::{Batch, double};
use crate::jacobian::Jacobian;
use crate::{Affine, Point};

/// Additions that share an inversion. More would not stay in the cache.
const BATCH: usize = 1024;
/// Buckets that take more room do not stay in the cache.
const CACHED_BYTES: usize = 1 << 18;
const CACHE_LINE: usize = 64;

/// A point that lies in no more cache lines than it must.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Aligned<F>(Affine<F>);

/// Numbered running sums of points.
///
/// A bucket holds at most one point. A second one takes the first out, the two wait for the next
/// batch, and their sum is put back like any new point. So no two additions of a batch depend on
/// each other, however unevenly the points fall.
pub struct Buckets<F> {
    points: Vec<Aligned<F>>,
    occupied: Vec<bool>,
    waiting: Batch<F>,
    adding: Batch<F>,
    /// Addresses to fetch during the next batch.
    ahead: Vec<usize>,
}

impl<F: Field> Buckets<F> {
    pub fn new(count: usize) -> Self {
        Self {
            points: vec![Aligned(Affine::IDENTITY); count],
            occupied: vec![false; count],
            waiting: Batch::default(),
            adding: Batch::default(),
            ahead: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn add(&mut self, bucket: usize, point: &Affine<F>) {
        self.add_signed(bucket, point, None);
    }

    #[inline(always)]
    fn add_signed(&mut self, bucket: usize, point: &Affine<F>, negate: Option<bool>) {
        if point.is_identity() {
            return;
        }
        *self.place(bucket) = negate.map_or(*point, |negate| point.negated_if(negate));
        while self.waiting.len >= BATCH {
            self.run_batch();
        }
    }

    /// Adds `digit` times the point to the total that [`Self::weighted_sum`] gives.
    #[inline(always)]
    pub fn add_multiple(&mut self, digit: i32, point: &Affine<F>) {
        if digit != 0 {
            self.add_signed(digit.unsigned_abs() as usize - 1, point, Some(digit < 0));
        }
    }

    /// [`Self::add_multiple`] for each point. What a batch will read is fetched during the last one.
    pub fn add_multiples(
        &mut self,
        mut digits: impl Iterator<Item = i32>,
        points: &[impl Point<F>],
    ) {
        let (mut these, mut next) = (Vec::new(), Vec::from_iter(digits.by_ref().take(BATCH)));
        let mut chunks = points.chunks(BATCH).peekable();
        while let Some(points) = chunks.next() {
            std::mem::swap(&mut these, &mut next);
            let next_points = chunks.peek().copied().unwrap_or_default();
            next.clear();
            next.extend(digits.by_ref().take(next_points.len()));
            self.expect(&next, next_points);
            for (&digit, point) in these.iter().zip(points) {
                self.add_multiple(digit, &point.affine());
            }
        }
    }

    fn expect<P>(&mut self, digits: &[i32], points: &[P]) {
        let (ahead, points) = (&mut self.ahead, points.as_ptr_range());
        ahead.clear();
        ahead.extend((points.start.addr()..points.end.addr()).step_by(CACHE_LINE));
        let size = size_of::<Aligned<F>>();
        if size * self.points.len() > CACHED_BYTES {
            let end =
                |digit: &i32| self.points.as_ptr().addr() + size * digit.unsigned_abs() as usize;
            for back in (CACHE_LINE..=size).step_by(CACHE_LINE) {
                ahead.extend(digits.iter().map(|digit| end(digit) - back));
            }
        }
    }

    /// The sum in each bucket, in order. The buckets that are read become empty.
    pub fn drain(&mut self) -> impl Iterator<Item = Affine<F>> {
        while self.waiting.len > 0 {
            self.run_batch();
        }
        self.points
            .iter()
            .zip(&mut self.occupied)
            .map(|(point, occupied)| {
                if std::mem::take(occupied) {
                    point.0
                } else {
                    Affine::IDENTITY
                }
            })
    }

    /// The first bucket, plus twice the second, and so on. It empties them.
    pub fn weighted_sum<C: CurveAffine<Base = F>>(&mut self) -> C::Curve {
        // Lay the buckets out in a square. Summing its rows and columns can be batched,
        // and leaves only a square root's worth of additions that cannot.
        let column_bits = self.points.len().max(1).ilog2().div_ceil(2);
        let columns = 1 << column_bits;
        let mut lines = Self::new(columns + self.points.len().div_ceil(columns));
        for (bucket, point) in self.drain().enumerate() {
            lines.add(bucket % columns, &point);
            lines.add(columns + bucket / columns, &point);
        }
        let lines: Vec<_> = lines.drain().collect();
        let later_rows = lines.get(columns + 1..).unwrap_or_default();
        let by_row = (0..column_bits).fold(running_sum(later_rows), |sum, _| sum.double());
        let sum = by_row.add(&running_sum(&lines[..columns]));
        sum.to_affine().to_library::<C>().to_curve()
    }

    /// Where the next point of a bucket goes. A branch on that would often be mispredicted.
    #[inline(always)]
    fn place(&mut self, bucket: usize) -> &mut Affine<F> {
        let was_occupied = self.occupied[bucket];
        self.occupied[bucket] = !was_occupied;
        let (held, sum) = (
            &mut self.points[bucket].0,
            self.waiting.push_if(was_occupied),
        );
        (sum.left, sum.bucket) = (*held, bucket);
        select_unpredictable(was_occupied, &mut sum.right, held)
    }

    #[inline(never)]
    fn run_batch(&mut self) {
        let mut batch = std::mem::replace(&mut self.waiting, std::mem::take(&mut self.adding));
        if !batch.add_distinct(&self.ahead) {
            batch.retain(|sum| {
                if sum.left == sum.right {
                    let twice = double(&sum.left);
                    *self.place(sum.bucket) = twice;
                }
                sum.left.x != sum.right.x
            });
            batch.add_distinct(&[]);
        }
        self.ahead.clear();
        for sum in batch.additions() {
            *self.place(sum.bucket) = sum.left;
        }
        batch.len = 0;
        self.adding = batch;
    }
}

fn running_sum<F: Field>(points: &[Affine<F>]) -> Jacobian<F> {
    let (mut suffix, mut total) = (Jacobian::IDENTITY, Jacobian::IDENTITY);
    for point in points.iter().rev() {
        suffix = suffix.add_affine(point);
        total = total.add(&suffix);
    }
    total
}
