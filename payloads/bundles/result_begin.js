(function () { "use strict"; let entry;
function begin(value,params,...elements){if(typeof value!=="function")return value;return params===null?value(...elements):value(...elements,JSON.parse(params))}entry=begin;
return entry(...arguments); })
