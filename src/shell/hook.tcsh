set _cuenv_program = @CUENV@;
setenv CUENV_TCSH "$$-@TOKEN@";
alias _cuenv_hook 'eval "`$_cuenv_program:q hook tcsh --prompt`"';
set _cuenv_precmd = "`alias precmd`";
if ("$_cuenv_precmd:q" !~ *_cuenv_hook*) alias precmd "_cuenv_hook; $_cuenv_precmd:q";
unset _cuenv_precmd;
