//! Calls of functions that the vendor's compiler has, and assembly. A built-in function that takes and gives only
//! numbers needs nothing here: it is called by its name.

use oclair_ir::{
    Assembly, AssemblyOperand, Builtin, FunctionId, Id, MathFn, MathOutputFn, Scalar, ValueType,
};

use super::function::Printer;
use super::printf::literal;
use super::{identifier, list};
use crate::Refusal;
use crate::body::Value;

impl Printer<'_, '_> {
    pub fn builtin(
        &mut self,
        value: Value,
        builtin: Builtin,
        alias: Option<Id<String>>,
    ) -> Result<(), Refusal> {
        let (operands, ty) = (&self.body[value].operands, self.body[value].ty);
        let mut arguments = self.names(operands);
        let name = match builtin {
            Builtin::Image(function, shape) => return self.image(value, function, shape),
            Builtin::Printf => return self.printf(value),
            Builtin::Barrier(group) => {
                self.barrier(group, operands);
                return Ok(());
            }
            Builtin::Fence => {
                self.fence(operands);
                return Ok(());
            }
            _ if let Some(alias) = alias => self.body.aliases[alias].clone(),
            Builtin::Math(function @ (MathFn::Divide | MathFn::Recip)) => format!("native_{function}"),
            Builtin::Shuffle if operands.len() == 3 => "shuffle2".into(),
            Builtin::MathWithOutput(function) => {
                let is_integer =
                    matches!(function, MathOutputFn::Frexp | MathOutputFn::LgammaR | MathOutputFn::Remquo);
                let output = format!("{}_0", self.name(value));
                self.declare(
                    if is_integer { ValueType::Numeric(Scalar::Int, ty.width()) } else { ty },
                    &output,
                );
                arguments.push(format!("&{output}"));
                function.to_string()
            }
            _ => builtin.to_string(),
        };
        self.call(value, &name, arguments);
        Ok(())
    }

    pub fn call(&mut self, value: Value, name: &str, arguments: Vec<String>) {
        let (call, ty) = (format!("{name}({})", list(arguments)), self.body[value].ty);
        self.line(match ty {
            ValueType::Void => format!("{call};"),
            // The IR does not fix whether such a result is signed.
            ValueType::Numeric(scalar, 2..) if scalar.is_integer() => {
                format!("{} = as_{ty}({call});", self.name(value))
            }
            _ => format!("{} = {call};", self.name(value)),
        });
    }

    pub fn external(&mut self, value: Value, id: FunctionId) {
        let function = &self.unit.module.functions[id];
        let name = identifier(&function.name);
        self.unit.define(format!("function {}", id.index()), |unit, _| {
            let overloadable =
                if function.symbol == function.name { "" } else { "__attribute__((overloadable)) " };
            let parameters = list(function.parameters.iter().map(|&ty| unit.type_name(ty)));
            format!("{overloadable}{} {name}({parameters});\n", unit.type_name(function.result))
        });
        self.call(value, &name, self.names(&self.body[value].operands));
    }

    pub fn assembly(&mut self, value: Value, assembly: &Assembly) {
        let operand = |operand: &AssemblyOperand, expression: String| {
            let name = operand.name.as_ref().map_or(String::new(), |name| format!("[{name}] "));
            format!("{name}{}({expression})", literal(operand.constraint.as_bytes()))
        };
        let (mut given, mut outputs) = (self.names(&self.body[value].operands).into_iter(), Vec::new());
        for (position, output) in assembly.outputs.iter().enumerate() {
            let variable = format!("t{}_{position}", value.index());
            self.declare(
                if output.ty == ValueType::Pointer { Scalar::ULong.into() } else { output.ty },
                &variable,
            );
            if let Some(old) = output.is_read_write().then(|| given.next()).flatten() {
                self.line(format!("{variable} = {old};"));
            }
            outputs.push(operand(output, variable));
        }
        let inputs =
            list(assembly.inputs.iter().zip(given).map(|(input, expression)| operand(input, expression)));
        let clobbers = list(assembly.clobbers.iter().map(|name| literal(name.as_bytes())));
        let operands = if assembly.is_extended {
            format!(" : {} : {inputs} : {clobbers}", list(outputs))
        } else {
            String::new()
        };
        let volatile = if assembly.is_volatile { " volatile" } else { "" };
        self.line(format!("__asm__{volatile}({}{operands});", literal(assembly.text.as_bytes())));
    }
}
