/* Gathers the code that the agent locks into memory whole: see agent/host/startup.c. Of the other libraries, OpenSSL above all,
 * it locks only what it uses. */
SECTIONS {
  .own_constants : {
    own_constants_start = .;
    *libagent.a:*(.rodata .rodata.*) *libcommon.a:*(.rodata .rodata.*) *libcurl.a:*(.rodata .rodata.*)
    own_constants_end = .;
  }
} INSERT AFTER .rodata;
SECTIONS {
  .own_code : {
    own_code_start = .;
    *libagent.a:*(.text .text.*) *libcommon.a:*(.text .text.*) *libcurl.a:*(.text .text.*)
    own_code_end = .;
  }
} INSERT AFTER .text;
