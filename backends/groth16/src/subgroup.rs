//! Whether points of the twist lie in G2. `halo2curves`' decoders do not check it, and its
//! `is_torsion_free` prints to standard output.

use group::{Curve, Group};
use halo2curves::bn256::{BN_X, FROBENIUS_COEFF_FQ12_C1, Fq2, G2, G2Affine};
use zkmbc_curve::{Affine, short_sum};

pub(crate) const OUTSIDE: &str = "a point of G2 lies outside the subgroup";

/// The endomorphism ψ multiplies by 6x² on G2, where (x + 1) + xψ + xψ² - 2xψ³ is therefore zero.
/// It is zero nowhere else: tests try a point of each prime order in the cofactor.
pub(crate) fn contains(point: G2) -> bool {
    let product = short_sum(&[Affine::from_library(point.to_affine())], &[[BN_X]]);
    let product = G2::from(product.to_library::<G2Affine>());
    let (once, twice) = (psi(product), psi(psi(product)));
    product + point + once + twice == psi(twice).double()
}

fn psi(
    G2 {
        mut x,
        mut y,
        mut z,
    }: G2,
) -> G2 {
    [&mut x, &mut y, &mut z]
        .into_iter()
        .for_each(Fq2::conjugate);
    let sixth_root = FROBENIUS_COEFF_FQ12_C1[1];
    let cube_root = sixth_root * sixth_root;
    G2 {
        x: x * cube_root,
        y: y * cube_root * sixth_root,
        z,
    }
}
