//! Reunitarisation.

use latsum::{Algebra, ColourMatrix, Matrix, Number, Vector, site_helper};

site_helper! {
    /// Gram-Schmidt on two rows. The third is the conjugate of their cross product.
    pub(crate) fn to_su3<N: Number>(matrix: ColourMatrix<N>) -> ColourMatrix<N> {
        let (a, b) = (Vector(matrix[0]), Vector(matrix[1]));
        let a = a / a.norm2().sqrt();
        let b = b - a.inner_product(b) * a;
        let b = b / b.norm2().sqrt();
        let mut c = a;
        for k in 0..3 {
            let (i, j) = ((k + 1) % 3, (k + 2) % 3);
            c[k] = (a[i] * b[j] - a[j] * b[i]).conj();
        }
        Matrix([a.0, b.0, c.0])
    }
}
