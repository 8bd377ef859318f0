//! What the axes of an array are, which its file does not say.

use std::fmt;
use std::str::FromStr;

use super::gauge::DIRECTIONS;
use crate::error::Error;

const LETTERS: [char; DIRECTIONS] = ['x', 'y', 'z', 't'];

/// For messages.
pub(super) const KNOWN_ORDERS: &str =
    "latsum's own are t,z,y,x,xyzt, pyQCD's t,x,y,z,txyz, and qcd_ml's xyzt,x,y,z,t";

/// The names of an array's leading axes, in order and with commas between them.
///
/// Each of `x`, `y`, `z` and `t` comes once. The axis of directions, if there is one, is spelt by
/// their order. It becomes the first axis of the site, and the axes that have no name follow it.
///
/// | Links of | Axes |
/// |---|---|
/// | latsum | `t,z,y,x,xyzt` |
/// | pyQCD | `t,x,y,z,txyz` |
/// | qcd_ml | `xyzt,x,y,z,t` |
///
/// ```
/// let options = latsum::io::ReadOptions::new().with_axes("t,x,y,z,txyz".parse()?);
/// # Ok::<(), latsum::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axes(pub(super) Vec<Axis>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Axis {
    /// The coordinate along this direction.
    Along(usize),
    /// The direction that each index stands for.
    Directions([usize; DIRECTIONS]),
}

/// Where an array has what its [`Axes`] name.
pub struct NamedAxes {
    /// Those of x, y, z and t.
    pub lattice: [usize; DIRECTIONS],
    /// That of the directions, and the index that x, y, z and t have along it.
    pub directions: Option<(usize, [usize; DIRECTIONS])>,
}

impl Axes {
    /// An error tells why they do not fit an array of this shape.
    #[doc(hidden)]
    pub fn find_in(&self, shape: &[usize]) -> Result<NamedAxes, String> {
        let mut found = NamedAxes { lattice: [0; _], directions: None };
        for (place, axis) in self.0.iter().enumerate() {
            match (*axis, *shape.get(place).ok_or("it has fewer")?) {
                (Axis::Along(direction), _) => found.lattice[direction] = place,
                (Axis::Directions(order), DIRECTIONS) => {
                    let mut indices = [0; _];
                    (0..DIRECTIONS).for_each(|index| indices[order[index]] = index);
                    found.directions = Some((place, indices));
                }
                (_, len) => return Err(format!("it would have {len} directions")),
            }
        }
        Ok(found)
    }
}

impl FromStr for Axes {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let refusal = |problem: String| Error::Axes {
            text: text.into(),
            problem: format!("{problem}; of links, {KNOWN_ORDERS}"),
        };
        let axis = |name: &str| {
            Axis::named(name.trim())
                .ok_or_else(|| refusal(format!("{name:?} is neither x, y, z, t nor all four")))
        };
        let axes = text.split(',').map(axis).collect::<Result<Vec<_>, _>>()?;
        for (direction, letter) in LETTERS.into_iter().enumerate() {
            let times = axes.iter().filter(|&&axis| axis == Axis::Along(direction)).count();
            if times != 1 {
                return Err(refusal(format!("{letter} is named {times} times, and not once")));
            }
        }
        if axes.len() > DIRECTIONS + 1 {
            return Err(refusal("there is more than one axis of directions".into()));
        }
        Ok(Self(axes))
    }
}

impl Axis {
    fn named(name: &str) -> Option<Self> {
        let direction =
            |letter: char| LETTERS.iter().position(|own| own.eq_ignore_ascii_case(&letter));
        match name.chars().map(direction).collect::<Option<Vec<_>>>()?[..] {
            [direction] => Some(Self::Along(direction)),
            ref all if (0..DIRECTIONS).all(|direction| all.contains(&direction)) => {
                all.try_into().ok().map(Self::Directions)
            }
            _ => None,
        }
    }
}

/// Writes them as they are parsed.
impl fmt::Display for Axes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |axis: &Axis| match *axis {
            Axis::Along(direction) => LETTERS[direction].to_string(),
            Axis::Directions(order) => order.iter().map(|&direction| LETTERS[direction]).collect(),
        };
        f.pad(&self.0.iter().map(name).collect::<Vec<_>>().join(","))
    }
}
