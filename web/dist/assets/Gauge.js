import{$t as e,At as t,Ht as n,I,Lt as i,Ot as a,Rt as o,St as s,Ut as c,Vt as l,an as u,bt as d,en as f,it as p,jt as g,kt as h,m,nn as _,nt as v,tn as x,w,y}from"./index.js";var S=u(_(),1);function C(e){return n(`MuiLinearProgress`,e)}l(`MuiLinearProgress`,[`root`,`colorPrimary`,`colorSecondary`,`determinate`,`indeterminate`,`buffer`,`query`,`dashed`,`bar`,`bar1`,`bar2`]);var b=e(),T=4,E={},D=x`
  0% {
    left: -35%;
    right: 100%;
  }

  60% {
    left: 100%;
    right: -90%;
  }

  100% {
    left: 100%;
    right: -90%;
  }
`,O=typeof D==`string`?null:f`
        animation: ${D} 2.1s cubic-bezier(0.65, 0.815, 0.735, 0.395) infinite;
      `,k=x`
  0% {
    left: -200%;
    right: 100%;
  }

  60% {
    left: 107%;
    right: -8%;
  }

  100% {
    left: 107%;
    right: -8%;
  }
`,A=typeof k==`string`?null:f`
        animation: ${k} 2.1s cubic-bezier(0.165, 0.84, 0.44, 1) 1.15s infinite;
      `,j=x`
  0% {
    opacity: 1;
    background-position: 0 -23px;
  }

  60% {
    opacity: 0;
    background-position: 0 -23px;
  }

  100% {
    opacity: 1;
    background-position: -200px -23px;
  }
`,M=typeof j==`string`?null:f`
        animation: ${j} 3s infinite linear;
      `,N=e=>{let{classes:t,variant:n,color:I}=e,o={root:[`root`,`color${a(I)}`,n],dashed:[`dashed`],bar1:[`bar`,`bar1`],bar2:[`bar`,`bar2`,n===`buffer`&&`color${a(I)}`]};return i(o,C,t)},P=(e,t)=>e.vars?e.vars.palette.LinearProgress[`${t}Bg`]:e.palette.mode===`light`?e.lighten(e.palette[t].main,.62):e.darken(e.palette[t].main,.5),F=g(`span`,{name:`MuiLinearProgress`,slot:`Root`,overridesResolver:(e,t)=>{let{ownerState:n}=e;return[t.root,t[`color${a(n.color)}`],t[n.variant]]}})(t(({theme:e})=>({position:`relative`,overflow:`hidden`,display:`block`,height:4,zIndex:0,"@media print":{colorAdjust:`exact`},variants:[...Object.entries(e.palette).filter(p()).map(([t])=>({props:{color:t},style:{backgroundColor:P(e,t)}})),{props:({ownerState:e})=>e.color===`inherit`&&e.variant!==`buffer`,style:{"&::before":{content:`""`,position:`absolute`,left:0,top:0,right:0,bottom:0,backgroundColor:`currentColor`,opacity:.3}}},{props:{variant:`buffer`},style:{backgroundColor:`transparent`}},{props:{variant:`query`},style:{transform:`rotate(180deg)`}}]}))),r=g(`span`,{name:`MuiLinearProgress`,slot:`Dashed`})(t(({theme:e})=>({position:`absolute`,marginTop:0,height:`100%`,width:`100%`,backgroundSize:`10px 10px`,backgroundPosition:`0 -23px`,variants:[{props:{color:`inherit`},style:{opacity:.3,backgroundImage:`radial-gradient(currentColor 0%, currentColor 16%, transparent 42%)`}},...Object.entries(e.palette).filter(p()).map(([t])=>{let n=P(e,t);return{props:{color:t},style:{backgroundImage:`radial-gradient(${n} 0%, ${n} 16%, transparent 42%)`}}})]})),M||{animation:`${j} 3s infinite linear`},t(({theme:e})=>d(e,{animation:`none`})||E)),L=g(`span`,{name:`MuiLinearProgress`,slot:`Bar1`,overridesResolver:(e,t)=>[t.bar,t.bar1]})(t(({theme:e})=>{let t=d(e,{animation:`none`,left:`30%`,right:`auto`,width:`40%`});return{width:`100%`,position:`absolute`,left:0,bottom:0,top:0,...s(e,`transform`,{duration:`0.2s`,easing:`linear`}),transformOrigin:`left`,variants:[{props:{color:`inherit`},style:{backgroundColor:`currentColor`}},...Object.entries(e.palette).filter(p()).map(([t])=>({props:{color:t},style:{backgroundColor:(e.vars||e).palette[t].main}})),{props:{variant:`determinate`},style:{...s(e,`transform`,{duration:`.${T}s`,easing:`linear`})}},{props:{variant:`buffer`},style:{zIndex:1,...s(e,`transform`,{duration:`.${T}s`,easing:`linear`})}},{props:({ownerState:e})=>e.variant===`indeterminate`||e.variant===`query`,style:{width:`auto`}},{props:({ownerState:e})=>e.variant===`indeterminate`||e.variant===`query`,style:O||{animation:`${D} 2.1s cubic-bezier(0.65, 0.815, 0.735, 0.395) infinite`}},...t?[{props:({ownerState:e})=>e.variant===`indeterminate`||e.variant===`query`,style:t}]:[]]}})),R=g(`span`,{name:`MuiLinearProgress`,slot:`Bar2`,overridesResolver:(e,t)=>[t.bar,t.bar2]})(t(({theme:e})=>{let t=d(e,{animation:`none`,display:`none`});return{width:`100%`,position:`absolute`,left:0,bottom:0,top:0,...s(e,`transform`,{duration:`0.2s`,easing:`linear`}),transformOrigin:`left`,variants:[...Object.entries(e.palette).filter(p()).map(([t])=>({props:{color:t},style:{"--LinearProgressBar2-barColor":(e.vars||e).palette[t].main}})),{props:({ownerState:e})=>e.variant!==`buffer`&&e.color!==`inherit`,style:{backgroundColor:`var(--LinearProgressBar2-barColor, currentColor)`}},{props:({ownerState:e})=>e.variant!==`buffer`&&e.color===`inherit`,style:{backgroundColor:`currentColor`}},{props:{color:`inherit`},style:{opacity:.3}},...Object.entries(e.palette).filter(p()).map(([t])=>({props:{color:t,variant:`buffer`},style:{backgroundColor:P(e,t),...s(e,`transform`,{duration:`.${T}s`,easing:`linear`})}})),{props:({ownerState:e})=>e.variant===`indeterminate`||e.variant===`query`,style:{width:`auto`}},{props:({ownerState:e})=>e.variant===`indeterminate`||e.variant===`query`,style:A||{animation:`${k} 2.1s cubic-bezier(0.165, 0.84, 0.44, 1) 1.15s infinite`}},...t?[{props:({ownerState:e})=>e.variant===`indeterminate`||e.variant===`query`,style:t}]:[]]}})),z=S.forwardRef(function(e,t){let n=h({props:e,name:`MuiLinearProgress`}),{className:I,color:i=`primary`,max:a,min:s,value:l,valueBuffer:u,variant:d=`indeterminate`,...f}=n,p={...n,color:i,variant:d},g=s??0,m=a??100,_=N(p),v=o(),x={},w={bar1:{},bar2:{}};if((d===`determinate`||d===`buffer`)&&l!==void 0){let e=m-g,t=(l-g)/e*100-100;v&&(t=-t),w.bar1.transform=e>0?`translateX(${t}%)`:`translateX(-100%)`,x[`aria-valuenow`]=l,x[`aria-valuemin`]=g,x[`aria-valuemax`]=m}if(d===`buffer`&&u!==void 0){let e=m-g,t=(u-g)/e*100-100;v&&(t=-t),w.bar2.transform=e>0?`translateX(${t}%)`:`translateX(-100%)`}return b.jsxs(F,{className:c(_.root,I),ownerState:p,role:`progressbar`,...x,ref:t,...f,children:[d===`buffer`?b.jsx(r,{className:_.dashed,ownerState:p}):null,b.jsx(L,{className:_.bar1,ownerState:p,style:w.bar1}),d===`determinate`?null:b.jsx(R,{className:_.bar2,ownerState:p,style:w.bar2})]})}),B={name:`chevron-down`,size:24,node:[[`path`,{d:`m6 9 6 6 6-6`,key:`qrunsl`}]]};B.node;var V=w(B);function H({label:e,share:t,figure:n,color:i=`primary`}){return b.jsxs(I,{spacing:.5,children:[b.jsxs(y,{sx:{justifyContent:`space-between`,rowGap:0},children:[b.jsx(v,{variant:`body2`,children:e}),b.jsx(m,{children:n})]}),b.jsx(z,{variant:`determinate`,"aria-label":e,value:100*Math.min(Math.max(t,0),1),color:i,sx:{height:6,borderRadius:1,bgcolor:`divider`}})]})}export{V as n,H as t};