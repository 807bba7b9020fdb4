//! What a query claims.

use utran_explore::ltl::{Ltl, Tableau};
use utran_source::{Code, Diagnostic};

use super::term::{Context, Places};
use super::{Expander, MAX_TERMS, Names};
use crate::expr::Expr;
use crate::net::{Claim, Structure};
use crate::pn::Parsed;
use crate::pn::ast::Formula;

pub fn claim(net: &Structure, names: &Names, Formula { is_possibility, body }: &Formula) -> Parsed<Claim> {
    let mut terms_left = MAX_TERMS;
    let mut expander = Expander::new(net, names, &mut terms_left);
    let context = Context { places: Places::Current, ..Context::new(&names.scope, 0) };
    if *is_possibility {
        return expander.truth(body, &context).map(Claim::Possibly);
    }
    let formula = expander.term(body, None, &context).and_then(|term| expander.temporal(term, body.span))?;
    if let Ltl::Release(_, pair) = &formula
        && let [Ltl::Constant(false), Ltl::Literal(proposition, is_true)] = **pair
    {
        let invariant = expander.propositions[proposition as usize].clone();
        return Ok(Claim::Never(if is_true { !invariant } else { invariant }));
    }
    let too_large = |error| Diagnostic::error(Code::Limit, body.span, error, "ask about its parts one by one");
    let letter = Expr::sum(expander.propositions.iter().zip(0..).map(|(truth, bit)| truth * (1_i64 << bit)));
    Ok(Claim::OnEveryRun { opposite: Tableau::new(&formula.negated()).map_err(too_large)?, letter })
}
