//! What the built-in functions on doubles compute. Constant folding and every engine share these definitions.

use std::convert::Infallible;
use std::f64::consts::FRAC_PI_2;
use std::num::FpCategory;

use rand_distr::{Beta, Distribution, Gamma, Normal, Poisson, Weibull};

use crate::Fault;

/// Declares [`Math`] from a table of variants, their names in UPPAAL, their arguments and their values.
macro_rules! functions {
    ($draw:ident; $($variant:ident $($name:literal)* ($($argument:ident),+) => $value:expr,)+) => {
        /// A function from doubles to a double.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Math {
            $($variant,)+
        }

        impl Math {
            /// All functions, in the order of their discriminants.
            pub const ALL: &[Self] = &[$(Self::$variant,)+];

            /// Returns the function with this name in UPPAAL, and the number of its arguments.
            pub(crate) fn named(name: &str) -> Option<(Self, usize)> {
                const TABLE: &[(&[&str], Math, usize)] =
                    &[$((&[$($name),*], Math::$variant, [$(stringify!($argument)),+].len()),)+];
                TABLE.iter().find(|(names, ..)| names.contains(&name)).map(|&(_, function, count)| (function, count))
            }

            #[inline(never)]
            fn compute(self, arguments: [f64; 3], $draw: &mut dyn FnMut() -> f64) -> Result<f64, Fault> {
                Ok(match self {
                    $(Self::$variant => {
                        let [$($argument),+, ..] = arguments;
                        $value
                    })+
                })
            }
        }
    };
}

functions! { draw;
    Add (a, b) => a + b,
    Subtract (a, b) => a - b,
    Multiply (a, b) => a * b,
    Divide (a, b) => if b == 0.0 { return Err(Fault::DivisionByZero) } else { a / b },
    Minimum "fmin" (a, b) => a.min(b),
    Maximum "fmax" (a, b) => a.max(b),
    Absolute "fabs" (a) => a.abs(),
    Floor "floor" (a) => a.floor(),
    Ceiling "ceil" (a) => a.ceil(),
    Round "round" (a) => a.round(),
    Trunc "trunc" (a) => a.trunc(),
    Remainder "fmod" (a, b) => libm::fmod(a, b),
    MultiplyAdd "fma" (a, b, c) => libm::fma(a, b, c),
    Excess "fdim" (a, b) => libm::fdim(a, b),
    SquareRoot "sqrt" (a) => a.sqrt(),
    CubeRoot "cbrt" (a) => libm::cbrt(a),
    Hypotenuse "hypot" (a, b) => libm::hypot(a, b),
    Power "pow" (a, b) => libm::pow(a, b),
    Exp "exp" (a) => libm::exp(a),
    Exp2 "exp2" (a) => libm::exp2(a),
    ExpMinusOne "expm1" (a) => libm::expm1(a),
    Ln "ln" (a) => libm::log(a),
    LnOnePlus "log1p" (a) => libm::log1p(a),
    Log2 "log2" (a) => libm::log2(a),
    // UPPAAL's `log` is not C's.
    Log10 "log10" "log" (a) => libm::log10(a),
    Sin "sin" (a) => libm::sin(a),
    Cos "cos" (a) => libm::cos(a),
    Tan "tan" (a) => libm::tan(a),
    Asin "asin" (a) => libm::asin(a),
    Acos "acos" (a) => libm::acos(a),
    Atan "atan" (a) => libm::atan(a),
    Atan2 "atan2" (a, b) => libm::atan2(a, b),
    Sinh "sinh" (a) => libm::sinh(a),
    Cosh "cosh" (a) => libm::cosh(a),
    Tanh "tanh" (a) => libm::tanh(a),
    Asinh "asinh" (a) => libm::asinh(a),
    Acosh "acosh" (a) => libm::acosh(a),
    Atanh "atanh" (a) => libm::atanh(a),
    Erf "erf" (a) => libm::erf(a),
    Erfc "erfc" (a) => libm::erfc(a),
    Gamma "tgamma" (a) => libm::tgamma(a),
    LnGamma "lgamma" (a) => libm::lgamma(a),
    Scale "ldexp" (a, b) => libm::ldexp(a, b as i32),
    Exponent "logb" "ilogb" (a) => if a == 0.0 { f64::NEG_INFINITY } else { libm::ilogb(a).into() },
    NextAfter "nextafter" (a, b) => libm::nextafter(a, b),
    CopySign "copysign" (a, b) => a.copysign(b),
    SignBit "signbit" (a) => a.is_sign_negative().into(),
    Class "fpclassify" (a) => class(a),
    IsFinite "isfinite" (a) => a.is_finite().into(),
    IsInfinite "isinf" (a) => a.is_infinite().into(),
    IsNan "isnan" "isunordered" (a) => a.is_nan().into(),
    IsNormal "isnormal" (a) => a.is_normal().into(),
    Random "random" (high) => high * draw(),
    RandomTriangular "random_tri" (low, mode, high) => triangular_quantile(low, mode, high, draw())?,
    RandomArcsine "random_arcsine" (low, high) => low + (high - low) * libm::pow(libm::sin(FRAC_PI_2 * draw()), 2.0),
    RandomBeta "random_beta" (alpha, beta) => sample(Beta::new(alpha, beta), draw)?,
    RandomGamma "random_gamma" (shape, scale) => sample(Gamma::new(shape, scale), draw)?,
    RandomNormal "random_normal" (mean, deviation) => sample(Normal::new(mean, deviation), draw)?,
    RandomPoisson "random_poisson" (mean) => if mean == 0.0 { 0.0 } else { sample(Poisson::new(mean), draw)? },
    RandomWeibull "random_weibull" (shape, scale) => sample(Weibull::new(scale, shape), draw)?,
    // An engine that is steered computes this itself. In any other it is as `random(count)`.
    Steered (_site, count) => count * draw(),
}

impl Math {
    /// Returns whether the function draws a random number.
    pub fn is_random(self) -> bool {
        // The random functions stand last in the table.
        self as u8 >= Self::Random as u8
    }

    /// Applies the function, which ignores the arguments that it does not take. `draw` gives a uniform number in
    /// `0..1`.
    #[inline]
    pub fn apply(self, [a, b, c]: [f64; 3], mut draw: impl FnMut() -> f64) -> Result<f64, Fault> {
        let value = match self {
            // These cost less than a call.
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            _ => self.compute([a, b, c], &mut draw)?,
        };
        if value.is_finite() { Ok(value) } else { Err(Fault::NotFinite) }
    }

    /// Rounds towards zero, as UPPAAL's `fint` does.
    #[inline]
    pub fn truncate(value: f64) -> Result<i64, Fault> {
        if value.abs() <= f64::from(i32::MAX) { Ok(value as i64) } else { Err(Fault::Overflow) }
    }
}

/// Returns the result of `fpclassify`, with the classes numbered as in the GNU C library.
fn class(value: f64) -> f64 {
    match value.classify() {
        FpCategory::Nan => 0.0,
        FpCategory::Infinite => 1.0,
        FpCategory::Zero => 2.0,
        FpCategory::Subnormal => 3.0,
        FpCategory::Normal => 4.0,
    }
}

fn triangular_quantile(low: f64, mode: f64, high: f64, share: f64) -> Result<f64, Fault> {
    let width = high - low;
    if !(low..=high).contains(&mode) {
        Err(Fault::Distribution)
    } else if share * width < mode - low {
        Ok(low + (share * width * (mode - low)).sqrt())
    } else {
        Ok(high - ((1.0 - share) * width * (high - mode)).sqrt())
    }
}

fn sample<E>(distribution: Result<impl Distribution<f64>, E>, draw: &mut dyn FnMut() -> f64) -> Result<f64, Fault> {
    Ok(distribution.map_err(|_| Fault::Distribution)?.sample(&mut Bits(draw)))
}

/// A source of random bits that is fed by uniform numbers.
struct Bits<'a>(&'a mut dyn FnMut() -> f64);

impl rand_core::TryRng for Bits<'_> {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.0() * (1_u64 << 32) as f64) as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        rand_core::utils::next_u64_via_u32(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u32())
    }
}
