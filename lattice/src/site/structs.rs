/// Declares a struct of your own as a site object.
///
/// The struct is generic over its scalar alone, and its members are site objects of that scalar.
/// It gets `Clone`, `Copy`, `Debug` and `PartialEq`.
///
/// ```
/// # use latsum_lattice::*;
/// site_struct! {
///     /// The moments of a fluid cell.
///     pub struct Cell<T> {
///         pub density: T,
///         pub current: [T; 3],
///         pub phase: Complex<T>,
///     }
/// }
/// assert_eq!(Cell::<f32>::REALS, 6);
/// ```
#[macro_export]
macro_rules! site_struct {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident<$T:ident> {
            $($(#[$member_attribute:meta])* $member_visibility:vis $member:ident: $ty:ty),+ $(,)?
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        $visibility struct $name<$T> {
            $($(#[$member_attribute])* $member_visibility $member: $ty),+
        }

        impl<$T: $crate::Scalar> $crate::FixedSite for $name<$T> {
            type Scalar = $T;
            type Map<MappedScalar: $crate::Scalar> = $name<MappedScalar>;
            const REALS: usize = 0 $(+ <$ty as $crate::FixedSite>::REALS)+;
            type Form = $name<f64>;
            type Value<MappedScalar: $crate::Scalar> = $name<MappedScalar>;
            type Unit = $name<f64>;
            const ENTRIES: usize = 0 $(+ <$ty as $crate::FixedSite>::ENTRIES)+;

            #[inline(always)]
            fn filled(value: $T) -> Self {
                Self { $($member: $crate::FixedSite::filled(value)),+ }
            }
            #[inline(always)]
            fn for_each(&self, visit: &mut impl FnMut($T)) {
                $($crate::FixedSite::for_each(&self.$member, visit);)+
            }
            #[inline(always)]
            fn for_each_mut(&mut self, visit: &mut impl FnMut(&mut $T)) {
                $($crate::FixedSite::for_each_mut(&mut self.$member, visit);)+
            }
            #[inline(always)]
            fn combine(&mut self, other: &Self, visit: &mut impl $crate::site::Combine<$T>) {
                $($crate::FixedSite::combine(&mut self.$member, &other.$member, visit);)+
            }
        }
    };
}
