// The syntax of zkmbc policies. After a change, run ../generate.sh.
//
// Only the words that open a statement or join its parts are reserved. Settings,
// ciphers, fields and the like are identifiers, so that the checker can say
// "did you mean" about them and a new one needs no new grammar.
grammar Zkmb;

document : policy* EOF ;

policy : POLICY IDENTIFIER LBRACE statement* RBRACE ;

statement : scope | channel | set | extract | check | reveal | test ;

scope : SCOPE scopeOr ;
scopeOr : scopeAnd (OR scopeAnd)* ;
scopeAnd : scopeAtom (AND scopeAtom)* ;
scopeAtom : LPAREN scopeOr RPAREN | IDENTIFIER (NUMBER | STRING)? ;

channel : CHANNEL LBRACE setting* RBRACE ;
setting : EARLY_DATA | IDENTIFIER literal (COMMA literal)* ;

set : SET IDENTIFIER ASSIGN PRIVATE? setSum capacity? ;
setSum : setAtom ((PLUS | MINUS) setAtom)* ;
setAtom : LPAREN setSum RPAREN | list | IDENTIFIER (LPAREN STRING RPAREN | list)? ;
list : LBRACKET (literal (COMMA literal)* COMMA?)? RBRACKET ;
capacity : CAPACITY NUMBER ;

extract : EXTRACT IDENTIFIER ASSIGN field ;
field : IDENTIFIER DOT IDENTIFIER (LPAREN STRING RPAREN)? ;

check : CHECK disjunction ;
disjunction : conjunction (OR conjunction)* ;
conjunction : negation (AND negation)* ;
negation : NOT negation | LPAREN disjunction RPAREN | comparison ;
comparison
    : (field | IDENTIFIER)
      ( NOT? IN setAtom
      | NOT? MATCHES PATTERN
      | NOT? CONTAINS (STRING | detector | setAtom)
      | (EQUAL | NOT_EQUAL | LESS | AT_MOST | GREATER | AT_LEAST | STARTS_WITH | ENDS_WITH) literal
      )
    ;
detector : IDENTIFIER DOT IDENTIFIER ;

reveal : REVEAL IDENTIFIER (COMMA IDENTIFIER)* ;

test : TEST IDENTIFIER request (COMMA request)* ;
request : IDENTIFIER LPAREN (literal (COMMA literal)*)? RPAREN ;

literal : STRING | NUMBER | IDENTIFIER ;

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
NUMBER : [0-9] [0-9_]* ;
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

fragment CHARACTER : ~["\\\r\n] | ESCAPE ;
fragment ESCAPE : '\\' ~[\r\n] ;
fragment FOREIGN_QUOTE : ['\u2018\u2019\u201C\u201D\u201E] ;
