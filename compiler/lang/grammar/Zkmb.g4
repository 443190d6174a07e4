// The syntax of zkmbc policies. After a change, run ../generate.sh.
//
// Only the words that open a statement or join its parts are reserved. Settings,
// ciphers, fields and the like are identifiers, so that the checker can say
// "did you mean" about them and a new one needs no new grammar.
grammar Zkmb;

document : (policy | set)* EOF ;

policy : POLICY word LBRACE statement* RBRACE ;

statement : scope | channel | policyMode | deny | set | extract | check | rewrite | reveal | test ;

scope : SCOPE scopeOr ;
scopeOr : scopeAnd (OR scopeAnd)* ;
scopeAnd : scopeAtom (AND scopeAtom)* ;
scopeAtom : LPAREN scopeOr RPAREN | word (NUMBER | STRING)? ;

channel : CHANNEL LBRACE setting* RBRACE ;
setting : EARLY_DATA | word literal (COMMA literal)* ;

policyMode : MODE word ;
deny : DENY WITH word ;

set : SET word ASSIGN PRIVATE? setSum capacity? ;
setSum : setAtom ((PLUS | MINUS) setAtom)* ;
setAtom : LPAREN setSum RPAREN | list | word (LPAREN STRING RPAREN | list)? ;
list : LBRACKET (literal (COMMA literal)* COMMA?)? RBRACKET ;
capacity : CAPACITY NUMBER ;

extract : EXTRACT word ASSIGN field ;
field : word DOT word (LPAREN (STRING | PATTERN) RPAREN)? ;

check : CHECK disjunction (ELSE STRING)? ;
disjunction : conjunction (OR conjunction)* ;
conjunction : negation (AND negation)* ;
negation : NOT negation | word? LPAREN disjunction RPAREN | comparison ;
comparison
    : (field | word)
      ( NOT? IN setAtom
      | NOT? MATCHES PATTERN
      | NOT? CONTAINS (STRING | detector | setAtom)
      | (EQUAL | NOT_EQUAL | LESS | AT_MOST | GREATER | AT_LEAST | STARTS_WITH | ENDS_WITH) literal
      )
    ;
detector : word DOT word ;

rewrite : REWRITE STRING TO STRING ;

reveal : REVEAL word (COMMA word)* ;

test : TEST word request (COMMA request)* ;
request : word LPAREN (literal (COMMA literal)*)? RPAREN ;

literal : STRING | NUMBER | DECIMAL | word ;

// These are keywords only where they stand, since policies may use them as names.
word : IDENTIFIER | MODE | DENY | WITH | REWRITE | TO | ELSE ;

POLICY : 'policy' ;
SCOPE : 'scope' ;
CHANNEL : 'channel' ;
EARLY_DATA : 'early_data' ;
SET : 'set' ;
PRIVATE : 'private' ;
CAPACITY : 'capacity' ;
EXTRACT : 'extract' ;
CHECK : 'check' ;
REVEAL : 'reveal' ;
TEST : 'test' ;
AND : 'and' ;
OR : 'or' ;
NOT : 'not' ;
IN : 'in' ;
MATCHES : 'matches' ;
CONTAINS : 'contains' ;
STARTS_WITH : 'starts_with' ;
ENDS_WITH : 'ends_with' ;

MODE : 'mode' ;
DENY : 'deny' ;
WITH : 'with' ;
REWRITE : 'rewrite' ;
TO : 'to' ;
ELSE : 'else' ;

LBRACE : '{' ;
RBRACE : '}' ;
LPAREN : '(' ;
RPAREN : ')' ;
LBRACKET : '[' ;
RBRACKET : ']' ;
COMMA : ',' ;
DOT : '.' ;
PLUS : '+' ;
MINUS : '-' ;
ASSIGN : '=' ;
EQUAL : '==' ;
NOT_EQUAL : '!=' ;
LESS : '<' ;
AT_MOST : '<=' ;
GREATER : '>' ;
AT_LEAST : '>=' ;

IDENTIFIER : [a-zA-Z_] [a-zA-Z0-9_]* ;
NUMBER : DIGITS ;
DECIMAL : '-' DIGITS ('.' DIGITS)? | DIGITS '.' DIGITS ;
STRING : '"' CHARACTER* '"' ;
PATTERN : '/' (~[/*\\\r\n] | ESCAPE) (~[/\\\r\n] | ESCAPE)* '/' ;

COMMENT : '#' ~[\r\n]* -> channel(HIDDEN) ;
SPACE : [ \t\r\n]+ -> skip ;

// Mistakes become tokens, so that each gets a message of its own.
OPEN_STRING : '"' CHARACTER* ;
FOREIGN_STRING : FOREIGN_QUOTE ~['"\u2018\u2019\u201C\u201D\r\n]* (FOREIGN_QUOTE | '"') ;
FOREIGN_COMMENT : ('//' | '/*') ~[\r\n]* ;
FOREIGN_OPERATOR : '&&' | '||' ;
STRAY : . ;

fragment DIGITS : [0-9] [0-9_]* ;
fragment CHARACTER : ~["\\\r\n] | ESCAPE ;
fragment ESCAPE : '\\' ~[\r\n] ;
fragment FOREIGN_QUOTE : ['\u2018\u2019\u201C\u201D\u201E] ;
