// Reads { matrix, expressions } as JSON, and prints what GitHub's evaluator makes of each: text, or null for an error.
import { readFileSync } from "node:fs";
import { Evaluator, Lexer, Parser, data } from "@actions/expressions";

const { matrix, expressions } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const contexts = JSON.parse(`{"matrix": ${matrix}}`, data.reviver);

function evaluate(expression) {
  try {
    const tree = new Parser(new Lexer(expression).lex().tokens, ["matrix"], []).parse();
    return new Evaluator(tree, contexts).evaluate().coerceString();
  } catch {
    return null;
  }
}

console.log(JSON.stringify(expressions.map(evaluate)));
